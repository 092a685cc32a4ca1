import { formatCount } from "../linky/dom.js";
import CloudLayout from "../vendor/d3-cloud.js";

const MAX_WIDTH = 540;
const AREA = MAX_WIDTH * 230;
const MAX_FONT_SIZE = 46;
const MIN_FONT_SIZE = 11;
const MAX_WORD_LENGTH = 32;
const FONT = getComputedStyle(document.body).fontFamily;
const canvasContext = document.createElement("canvas").getContext("2d");
const layout = new CloudLayout().overflow(false).random(() => 0.5);

/** Returns `words` with font sizes that scale with the count. Widths are capped, since the layout silently drops a word that is too wide. */
function assignFontSizes(words, maxFontSize, width) {
  const maxCount = words[0].count;
  canvasContext.font = `700 100px ${FONT}`;
  const texts = words.map(({ word }) => ([...word].length > MAX_WORD_LENGTH ? `${[...word].slice(0, MAX_WORD_LENGTH).join("")}…` : word));
  const getMaxFittingSize = (text) => (85 * width) / canvasContext.measureText(text).width;
  const topFontSize = Math.min(maxFontSize, getMaxFittingSize(texts[0]));
  const sizeScale = d3.scaleSqrt([Math.min(words.at(-1).count, maxCount / 2), maxCount], [Math.min(MIN_FONT_SIZE, topFontSize * 0.7), topFontSize]);
  return words.map((word, index) => ({ ...word, text: texts[index], size: Math.floor(Math.min(sizeScale(word.count), getMaxFittingSize(texts[index]))) }));
}

function computeLayout(words, width) {
  layout.size([width, Math.round(AREA / width)]);
  // Start from a size at which all of the words are likely to fit.
  const area = d3.sum(assignFontSizes(words, MAX_FONT_SIZE, width), (word) => (word.text.length * 0.6 + 0.4) * word.size ** 2);
  let maxFontSize = Math.min(20 + 6 * words[0].count, MAX_FONT_SIZE * Math.min(1, Math.sqrt((0.42 * AREA) / area)));
  let positioned;
  do {
    layout.clear();
    positioned = assignFontSizes(words, maxFontSize, width).flatMap((word) => {
      const sprite = layout.getSprite(word.text, { font: FONT, weight: 700, size: word.size, padding: 3 });
      const position = sprite && layout.place(sprite);
      return position ? [{ ...word, x: position.x, y: position.y }] : [];
    });
    maxFontSize *= 0.8;
  } while (positioned.length < words.length && maxFontSize > MIN_FONT_SIZE);
  return positioned;
}

/** Creates the word cloud of `words`, highlighting `sharedWords`, which also occur in the opposite side's cloud. */
export function createWordCloud(words, sharedWords, availableWidth) {
  const width = Math.round(Math.min(MAX_WIDTH, Math.max(400, availableWidth)));
  const positioned = computeLayout(words, width);
  const halfHeight = Math.max(50, d3.max(positioned, (word) => Math.abs(word.y) + word.size));
  const height = Math.min(AREA / width, 2 * halfHeight);
  const svg = d3.create("svg").attr("class", "chart cloud").attr("viewBox", [-width / 2, -height / 2, width, height]);
  svg.attr("role", "img").attr("aria-label", `Most used words: ${words.slice(0, 10).map(({ word }) => word).join(", ")}`);
  svg.selectAll().data(positioned).join("text")
    .classed("shared", ({ word }) => sharedWords.has(word))
    .attr("data-word", ({ word }) => word).attr("data-count", ({ count }) => count)
    .attr("x", ({ x }) => x).attr("y", ({ y }) => y).attr("font-size", ({ size }) => size)
    .text(({ text }) => text)
    .append("title").text(({ word, count }) => `${word}: ${formatCount(count, "time")}`);
  return svg.node();
}
