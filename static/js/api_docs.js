SwaggerUIBundle({
  url: "/api/v1/openapi.json",
  dom_id: "#api-docs",
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
});
