/** Returns the text that describes one signal's similarity and its percentile among non-matching pairs. */
export function describeSimilarity({ similarity, percentile }) {
  if (similarity === null) return "missing for at least one identity";
  const text = `similarity ${similarity > 0 && similarity < 0.01 ? similarity.toExponential(1) : similarity.toFixed(2)}`;
  return percentile === null ? text : `${text}, higher than ${Math.min(99.9, Math.floor(percentile * 1000) / 10)}% of non-matching pairs`;
}
