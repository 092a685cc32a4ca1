/** Renders a solution's outcome for one source, and its candidates as tabs. */
import { buildQuery } from "../linky/api.js";
import { createElement, formatCount, getLabel } from "../linky/dom.js";
import { savePairFigure } from "./pair-figure.js";
import { NONE, buildViewUrl, findSolution, setup } from "./url-state.js";

export const STATUSES = {
  confirmed: ["good", "✓ true match"],
  proposed: ["warn", "? proposed"],
  unsure: ["warn", "? unsure"],
  rejected: ["bad", "✗ rejected"],
};

const OUTCOMES = { right: ["good", "✓"], tied: ["warn", "≈"], wrong: ["bad", "✗"] };

const MAX_DIGITS = 17;

/** Returns a function that formats a score with enough digits to tell the scores of `rows` apart, and from whole numbers. */
export function createScoreFormatter(rows) {
  const scores = [...new Set(rows.map(({ score }) => score).filter((score) => score != null))];
  const createFormatter = (digits) => (score) => d3.format(score && Math.abs(score) < 0.001 ? `.${digits - 2}e` : `.${digits}~r`)(score);
  const hasSufficientDigits = (digits) => {
    const texts = scores.map(createFormatter(digits));
    const hidesFraction = scores.some((score, index) => !Number.isInteger(score) && Math.abs(score) < 10 && !texts[index].includes("."));
    return new Set(texts).size === scores.length && !hidesFraction;
  };
  return createFormatter(d3.range(4, MAX_DIGITS).find(hasSufficientDigits) ?? MAX_DIGITS);
}

export const formatRank = (row) => `rank ${row.rank}${row.tied > 1 ? " (tied)" : ""}`;

function renderStatusBadge(row, hasTruth) {
  const [className, text] = STATUSES[row.status] ?? (hasTruth ? ["bad", "✗ not a match"] : ["", "unlabelled"]);
  return createElement("span", { class: `badge ${className}` }, text);
}

function describeOutcome(pair, solution) {
  const [best] = pair.true_matches;
  if (!best) return ["", "Unlabelled", "The truth has no match for this source, so it is not scored."];
  const name = getLabel(best.identity);
  if (!solution) return ["", "Truth", `The true match is ${name}.`];
  if (pair.role === "training") return ["", "Training pair", `Methods were given this source's match, ${name}, so it is not scored.`];
  if (pair.role !== "test") return ["", "Not a test source", `The true match is ${name}, but this source is not scored.`];
  if (!pair.listed) return ["bad", "✗ No candidate", `${solution.name} lists no candidate. The true match is ${name}.`];
  if (!best.rank) return ["bad", "✗ Wrong", `The true match, ${name}, is missing from the ${formatCount(pair.listed, "candidate")} that ${solution.name} lists.`];
  const tie = best.tied > 1 ? `, in a tie of ${best.tied}` : "";
  if (best.rank > 1) return ["bad", "✗ Wrong", `${solution.name} puts the true match, ${name}, at rank ${best.rank}${tie}.`];
  if (pair.standing.outcome === "tied") return ["warn", "≈ Tied", `${solution.name} puts the true match, ${name}, first${tie}. Prec@1 counts a tie as the chance of picking the true match.`];
  return ["good", "✓ Correct", `${solution.name} puts the true match first.`];
}

function renderCorrectionLink(pair) {
  const match = pair.shown?.status === "confirmed" ? pair.shown : pair.true_matches[0];
  const href = `${setup.correct}?${buildQuery({ source: pair.source.identity.id, target: match.identity.id })}`;
  return createElement("a", { class: "button quiet", href }, "Correct the truth");
}

export function renderOutcome(pair, solution) {
  const [className, headline, explanation] = describeOutcome(pair, solution);
  const [best] = pair.true_matches;
  const candidateHeading = pair.shown?.rank ? ` · ${formatRank(pair.shown)}, ${solution.unit} ${createScoreFormatter([...pair.candidates, pair.shown])(pair.shown.score)}` : "";
  const saveFigure = () => savePairFigure(pair, `${headline}. ${explanation}`, candidateHeading);
  const hasHiddenMatch = best && !pair.true_matches.some((match) => match.identity.id === pair.shown?.identity.id);
  return createElement(
    "div",
    { id: "verdict", class: className, role: "status" },
    createElement("strong", {}, headline),
    createElement("span", {}, explanation),
    hasHiddenMatch && createElement("a", { id: "show-true", class: "button", href: buildViewUrl({ candidate: best.identity.id }) }, "Show the true match"),
    createElement(
      "span",
      { class: "muted basis-note" },
      `${pair.split === NONE ? "no training" : `split ${pair.split}`} · truth version ${pair.truth_version}`,
      createElement("button", { class: "quiet", "data-copy-url": true, title: "Any member of the workspace can open it" }, "Copy link"),
      createElement("button", { class: "quiet", onclick: saveFigure, title: "Saves the profiles and all charts as one SVG file" }, "Save as one figure"),
      best && setup.mayChange && renderCorrectionLink(pair),
    ),
  );
}

export function renderOutcomeBadge(outcome, rank, solution, isNamed = false) {
  if (!outcome) return null;
  const [className, symbol] = OUTCOMES[outcome];
  const rankText = rank ? `rank ${rank}` : "missing";
  const title = `The true match in ${solution.name}: ${rankText}${outcome === "tied" ? ", tied" : ""}`;
  const text = isNamed ? `${symbol} ${solution.name}: ${rankText}` : `${symbol} ${rank ?? "–"}`;
  return createElement("span", { class: `badge ${className}`, title }, text);
}

/** Renders the rank of the source's true match in each of the two solutions. */
export function renderRankComparison({ standing }, view) {
  if (!standing?.versus_outcome) return null;
  const badges = [
    renderOutcomeBadge(standing.outcome, standing.rank, findSolution(view.solution), true),
    renderOutcomeBadge(standing.versus_outcome, standing.versus_rank, findSolution(view.versus), true),
  ];
  return createElement("dl", { class: "standing" }, createElement("dt", { class: "muted" }, "Rank of the true match"), createElement("dd", {}, badges));
}

/** Renders each signal group's signed contribution to the score, if the method reports them. */
export function renderContributions(row, solution) {
  const parts = Object.entries(row.contributions ?? {}).filter(([, value]) => value);
  if (!parts.length) return null;
  const maxMagnitude = Math.max(...parts.map(([, value]) => Math.abs(value)));
  const renderBar = (value) => {
    const bar = createElement("span");
    bar.style[value > 0 ? "left" : "right"] = "50%";
    bar.style.width = `${(50 * Math.abs(value)) / maxMagnitude}%`;
    return createElement("span", { class: "track" }, bar);
  };
  const rows = parts.map(([name, value]) => [createElement("span", {}, name), renderBar(value), createElement("span", {}, d3.format("+.2f")(value))]);
  return createElement("div", { class: "contributions" }, createElement("span", { class: "caption" }, `Contributions to the score of ${solution.name}`), rows);
}

export function renderCandidateTabs(pair, solution, top) {
  const isSelected = (row) => row.identity.id === pair.shown?.identity.id;
  const rows = pair.candidates.some(isSelected) || !pair.shown ? pair.candidates : [...pair.candidates, pair.shown];
  const formatScore = createScoreFormatter(rows);
  const renderTab = (row) =>
    createElement(
      "a",
      { class: "candidate", href: buildViewUrl({ candidate: row.identity.id }), "aria-current": isSelected(row) && "true", "data-id": row.identity.id },
      createElement("span", { class: "who" }, createElement("bdi", {}, getLabel(row.identity))),
      solution && createElement("span", { class: "score muted" }, row.rank ? `${formatRank(row)} · ${solution.unit}\u00a0${formatScore(row.score)}` : "not listed"),
      renderStatusBadge(row, pair.true_matches.length > 0),
    );
  const remainingCount = Math.min(pair.listed, 1000) - pair.candidates.length;
  const moreLinkAttributes = { id: "more", class: "more", href: buildViewUrl({ top: Math.min(1000, top < 10 ? 10 : top * 3) }) };
  return createElement("nav", { id: "candidates", "aria-label": "Candidates" }, rows.map(renderTab), remainingCount > 0 && createElement("a", moreLinkAttributes, `${remainingCount} more`));
}
