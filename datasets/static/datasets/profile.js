import { createElement, getLabel } from "../linky/dom.js";

/** Returns the id, location, groups and attributes of `identity` as one line. */
export function formatProfileDetails(identity) {
  const details = [
    !identity.isAnonymized && `id ${identity.id}`,
    identity.location,
    identity.groups.length > 0 && `groups: ${identity.groups.slice(0, 12).join(", ")}${identity.groups.length > 12 ? ", …" : ""}`,
    ...Object.entries(identity.attributes).map(([name, value]) => `${name}: ${value.slice(0, 200)}`),
  ];
  return details.filter(Boolean).join(" · ");
}

export function renderProfile(identity, ...extras) {
  const label = getLabel(identity);
  const avatar = identity.picture
    ? createElement("img", { class: "avatar", src: identity.picture, alt: "" })
    : createElement("span", { class: "avatar", "aria-hidden": "true" }, [...label][0].toUpperCase());
  return createElement(
    "div",
    { class: `profile ${identity.side}` },
    avatar,
    createElement(
      "div",
      {},
      createElement("h3", {}, createElement("bdi", {}, label)),
      identity.username && identity.name && createElement("p", { class: "strong" }, createElement("bdi", {}, identity.name)),
      identity.bio && createElement("p", { class: "bio", dir: "auto", tabindex: identity.bio.length > 200 ? 0 : null }, identity.bio),
      createElement("p", { class: "facts" }, formatProfileDetails(identity)),
      extras,
    ),
  );
}
