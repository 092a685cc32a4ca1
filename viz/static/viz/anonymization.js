/** Replaces every identity in an API response with its pseudonym, for figures that will be published. */

function anonymizeIdentity({ id, side, pseudonym }) {
  // The id is retained for building URLs, and is never displayed.
  return { id, side, username: pseudonym, name: "", bio: "", location: "", groups: [], attributes: {}, picture: null, isAnonymized: true };
}

export function anonymizeResponse(value) {
  if (Array.isArray(value)) return value.map(anonymizeResponse);
  if (value === null || typeof value !== "object" || value instanceof Node) return value;
  if ("username" in value && "side" in value) return anonymizeIdentity(value);
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, anonymizeResponse(member)]));
}
