/** Displays the selected pair's similarity in each signal, and highlights the text that their profiles share. */
import { addFootnote } from "../linky/charts.js";
import { createElement, renderChartCard, setChildren } from "../linky/dom.js";
import { describeSimilarity } from "../datasets/similarity.js";
import { setup } from "./url-state.js";
import { createBarChart } from "./bars.js";
import { getWhenEvidenceReady } from "./evidence-api.js";

const normalizeCharacter = (character) => character.normalize("NFD").replace(/[^\p{L}\p{N}]/gu, "").toLowerCase();

/** Returns each trigram of the alphanumeric characters of `text`, with the positions of its characters. */
function extractTrigrams(text) {
  const characters = [...text].map((character, position) => [normalizeCharacter(character), position]).filter(([character]) => character);
  return characters.slice(2).map((_, index) => characters.slice(index, index + 3)).map((gram) => [gram.map(([character]) => character).join(""), gram.map(([, position]) => position)]);
}

function highlightSegments(node, segments, isMarked) {
  const runs = [];
  segments.forEach((segment, index) => {
    const marked = isMarked(segment, index);
    if (runs.at(-1)?.marked === marked) runs.at(-1).text += segment;
    else runs.push({ text: segment, marked });
  });
  setChildren(node, runs.map(({ text, marked }) => (marked ? createElement("mark", {}, text) : text)));
}

function highlightSharedText(pair, bioWords) {
  const getNameTrigrams = (identity) => [identity.username, identity.name].flatMap(extractTrigrams).map(([gram]) => gram);
  for (const [side, oppositeSide] of [["source", "target"], ["target", "source"]]) {
    const profile = document.querySelector(`#profiles .profile.${side}`);
    const oppositeTrigrams = new Set(getNameTrigrams(pair[oppositeSide].identity));
    for (const name of getNameTrigrams(pair[side].identity).length ? profile.querySelectorAll("bdi") : []) {
      const positions = new Set(extractTrigrams(name.textContent).flatMap(([gram, gramPositions]) => (oppositeTrigrams.has(gram) ? gramPositions : [])));
      highlightSegments(name, [...name.textContent], (_, index) => positions.has(index));
    }
    const bio = profile.querySelector(".bio");
    const words = bio && [...new Intl.Segmenter("en", { granularity: "word" }).segment(bio.textContent)].map(({ segment }) => segment);
    if (bio) highlightSegments(bio, words, (word) => bioWords.includes(word.normalize("NFKC").toLowerCase()));
  }
}

function createEvidenceChart(signals, footnoteText) {
  const rows = signals.map(({ title, meaning, similarity, percentile }) => ({
    label: title,
    hint: meaning,
    bars: percentile === null ? [] : [{ value: percentile }],
    note: describeSimilarity({ similarity, percentile }),
  }));
  return addFootnote(createBarChart("Evidence by signal", rows, { xLabel: "Percentile among non-matching pairs", yLabel: "Signal", maxWidth: Math.min(1000, document.getElementById("pair").clientWidth), labelWidth: 110, noteWidth: 385 }), footnoteText);
}

/** Returns a placeholder row immediately, and a promise that resolves when the evidence is rendered into it. */
export function renderEvidenceRow(pair, footnoteText, isAnonymized) {
  const row = createElement("section", { id: "evidence", class: "card", "aria-busy": "true" }, createElement("h2", {}, "Evidence"), createElement("progress", { "aria-label": "Measuring the evidence" }));
  row.style.minHeight = `${document.getElementById("evidence")?.offsetHeight ?? 0}px`;
  const params = { source: pair.source.identity.id, target: pair.target.identity.id };
  const showEvidence = (evidence) => {
    if (!row.isConnected) return;
    const { signals, bio_words: bioWords } = evidence;
    if (!signals.length) return row.remove();
    if (!isAnonymized) highlightSharedText(pair, bioWords);
    setChildren(row, renderChartCard("evidence", "Evidence", createEvidenceChart(signals, footnoteText), "Each bar shows the percentage of random non-matching pairs that are less similar than this pair. Shared text is highlighted in the profiles."));
  };
  const rendered = getWhenEvidenceReady(`${setup.api}evidence/`, params, () => row.isConnected)
    .then(showEvidence, (error) => setChildren(row, createElement("p", { class: "muted" }, error.message)))
    .finally(() => {
      row.style.minHeight = "";
      row.setAttribute("aria-busy", "false");
    });
  return [row, rendered];
}
