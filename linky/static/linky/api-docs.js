/** Initializes Swagger UI. Requests from the page use the researcher's session and CSRF token. */
const container = document.getElementById("api-docs");
const csrfToken = document.querySelector("meta[name=csrf-token]")?.content;

function addCsrfToken(request) {
  if (csrfToken) request.headers["X-CSRFToken"] = csrfToken;
  return request;
}

const darkModeQuery = matchMedia("(prefers-color-scheme: dark)");
darkModeQuery.onchange = () => document.documentElement.classList.toggle("dark-mode", darkModeQuery.matches);
darkModeQuery.onchange();
window.SwaggerUIBundle({ domNode: container, url: container.dataset.schema, validatorUrl: null, requestInterceptor: addCsrfToken });
