// `aucmon explain`, from the data in its file.

const explained = JSON.parse(document.getElementById("data").textContent);

mount(() => [
  masthead(`Written ${fullTime(explained.generated_at)}`),
  h(
    "main",
    null,
    explained.models.map((model) => explanationCard(model, `${model.name} ${model.version}`)),
  ),
]);
