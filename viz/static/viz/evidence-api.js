import { getJson } from "../linky/api.js";

/** Polls `url` while a job computes the dataset's evidence, and returns the response, or null once `shouldRetry` returns false. */
export async function getWhenEvidenceReady(url, parameters, shouldRetry = () => true) {
  do {
    const response = await getJson(url, parameters);
    if (response.code !== "measuring") return response;
    await new Promise((resolve) => setTimeout(resolve, 400));
  } while (shouldRetry());
  return null;
}
