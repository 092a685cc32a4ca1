const NETWORK_ERROR_MESSAGE = "Linky cannot be reached. Check the connection, and try again.";
const SESSION_ENDED_MESSAGE = "Your session has ended.";

/** An unsuccessful response. `recovery` describes a link that lets the user continue, if there is one. */
export class ApiError extends Error {
  constructor(status, body, method = "GET") {
    super(body?.detail ?? (status ? `The request failed with status ${status}. Try again.` : NETWORK_ERROR_MESSAGE));
    this.status = status;
    this.code = body?.code;
    const currentUrl = location.pathname + location.search;
    if (this.code === "not_authenticated") {
      this.message = SESSION_ENDED_MESSAGE;
      this.recovery = { label: "Log in again", attributes: { href: `/accounts/login/?${buildQuery({ next: currentUrl })}` } };
    } else if (this.message.startsWith("CSRF")) {
      this.message = "You have logged in again since this page was loaded.";
      this.recovery = { label: "Reload the page", attributes: { href: currentUrl } };
    } else if (method === "GET" && (!status || status >= 500)) {
      this.recovery = { label: "Try again", attributes: { href: currentUrl } };
    }
  }
}

export function buildQuery(parameters) {
  return new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null && value !== ""));
}

export const getJson = (url, parameters = {}) => sendRequest("GET", `${url}?${buildQuery(parameters)}`);

/** Sends `body` (a FormData or a plain object) and resolves to the JSON response. Uses XMLHttpRequest, since fetch cannot report upload progress. */
export function sendRequest(method, url, body, { onProgress, signal } = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const isJson = body && !(body instanceof FormData);
    request.open(method, url);
    request.responseType = "json";
    request.setRequestHeader("X-CSRFToken", document.querySelector("meta[name=csrf-token]").content);
    if (isJson) request.setRequestHeader("Content-Type", "application/json");
    request.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    request.onloadend = () => {
      if (request.status >= 200 && request.status < 300) resolve(request.response);
      else reject(new ApiError(request.status, request.response, method));
    };
    signal?.addEventListener("abort", () => request.abort());
    request.send(isJson ? JSON.stringify(body) : body);
  });
}
