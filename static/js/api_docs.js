SwaggerUIBundle({
  url: "/api/v1/openapi.json",
  dom_id: "#api-docs",
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
});

// Swagger UI's dark colours hang on a class, which follows our theme.
const darkSystem = matchMedia("(prefers-color-scheme: dark)");
function followTheme() {
  const { classList, dataset } = document.documentElement;
  classList.toggle("dark-mode", dataset.theme ? dataset.theme === "dark" : darkSystem.matches);
}
darkSystem.addEventListener("change", followTheme);
new MutationObserver(followTheme).observe(document.documentElement, { attributeFilter: ["data-theme"] });
followTheme();
