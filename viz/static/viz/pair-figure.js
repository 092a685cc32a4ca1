/** Saves the displayed pair as one SVG figure: the outcome, both profiles, and every chart of the page. */
import { getLabel, wrapText } from "../linky/dom.js";
import { cloneChart, downloadSvg } from "../linky/svg.js";
import { formatProfileDetails } from "../datasets/profile.js";
import { setup } from "./url-state.js";

const WIDTH = 1100;
const MARGIN = 20;
const COLUMN_WIDTH = (WIDTH - 3 * MARGIN) / 2;
const PICTURE_SIZE = 76;
const MAX_TEXT_LINES = 5;
const MUTED_COLOR = "#5a6476";
const SIDES = ["source", "target"];
const getColumnX = (index) => MARGIN + index * (COLUMN_WIDTH + MARGIN);

/** Draws `text` as wrapped lines from `y` downwards, and returns the y coordinate below them. */
function drawText(svg, text, x, y, width, { size = 13, weight = 400, color = "#1b2230" } = {}) {
  const lines = wrapText(text ?? "", width / (size * 0.58));
  if (lines.length > MAX_TEXT_LINES) lines.splice(MAX_TEXT_LINES - 1, Infinity, `${lines[MAX_TEXT_LINES - 1]} …`);
  const group = svg.append("g").attr("font-size", size).attr("font-weight", weight).attr("fill", color);
  lines.forEach((line, index) => group.append("text").attr("x", x).attr("y", y + size * (1.1 + 1.4 * index)).text(line));
  return y + size * 1.4 * lines.length;
}

function encodeImage(image) {
  const canvas = Object.assign(document.createElement("canvas"), { width: image.naturalWidth, height: image.naturalHeight });
  canvas.getContext("2d").drawImage(image, 0, 0);
  return canvas.toDataURL();
}

function drawProfile(svg, identity, heading, x, top) {
  const pictureTop = drawText(svg, heading, x, top, COLUMN_WIDTH, { size: 12, weight: 700, color: MUTED_COLOR }) + 6;
  const image = document.querySelector(`#profiles .profile.${identity.side} img`);
  const hasPicture = image?.naturalWidth > 0;
  if (hasPicture) svg.append("image").attr("href", encodeImage(image)).attr("x", x).attr("y", pictureTop).attr("width", PICTURE_SIZE).attr("height", PICTURE_SIZE);
  const indent = hasPicture ? PICTURE_SIZE + 14 : 0;
  const paragraphs = [
    [getLabel(identity), { size: 18, weight: 700 }],
    [identity.username && identity.name, { weight: 700 }],
    [identity.bio],
    [formatProfileDetails(identity), { size: 12, color: MUTED_COLOR }],
  ];
  const bottom = paragraphs.reduce((y, [text, style]) => drawText(svg, text, x + indent, y, COLUMN_WIDTH - indent, style), pictureTop);
  return Math.max(bottom, pictureTop + indent);
}

/** Draws a copy of the chart in `figure`, scaled to `width`, and returns the y coordinate below it. */
function drawChart(svg, figure, x, y, width) {
  if (!figure) return y;
  const clone = cloneChart(figure.querySelector("svg"), figure.dataset.legend);
  const height = (width * clone.viewBox.baseVal.height) / clone.viewBox.baseVal.width;
  svg.append(() => clone).attr("x", x).attr("y", y).attr("width", width).attr("height", height);
  return y + height;
}

/** Downloads the figure of `pair`. `outcome` is its headline, and `candidateHeading` labels the target's profile. */
export function savePairFigure(pair, outcome, candidateHeading) {
  const svg = d3.create("svg").attr("font-family", "sans-serif");
  const fullWidth = WIDTH - 2 * MARGIN;
  const findFigure = (name) => document.querySelector(`#pair [data-chart=${name}]`);
  const drawHeading = (text, y) => drawText(svg, text, MARGIN, y + MARGIN, fullWidth, { size: 15, weight: 700 }) + 4;
  const headings = [`Source · ${setup.networks.source.name}`, `Candidate · ${setup.networks.target.name}${candidateHeading}`];
  const profileTop = drawHeading(outcome, 0) + 10;
  let y = d3.max(SIDES, (side, index) => (pair[side] ? drawProfile(svg, pair[side].identity, headings[index], getColumnX(index), profileTop) : 0));
  for (const [part, title] of Object.entries({ words: "Words", neighbours: "Neighbours" })) {
    const figures = SIDES.map((side) => findFigure(`${side}-${part}`));
    const top = figures.some(Boolean) ? drawHeading(title, y) : y;
    y = d3.max(figures, (figure, index) => drawChart(svg, figure, getColumnX(index), top, COLUMN_WIDTH));
  }
  const evidence = findFigure("evidence");
  if (evidence) y = drawChart(svg, evidence, MARGIN, drawHeading("Evidence", y), Math.min(fullWidth, 1.1 * evidence.querySelector("svg").viewBox.baseVal.width));
  downloadSvg(svg.attr("viewBox", [0, 0, WIDTH, y + MARGIN]).node(), "pair");
}
