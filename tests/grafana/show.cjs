// Reads a panel, Prometheus's answer to its query, and the variables. Prints each cell as Grafana shows it.
const { firstValueFrom } = require("rxjs");
const grafana = require("@grafana/data");

const { panel, result, variables } = JSON.parse(require("fs").readFileSync(0, "utf8"));

// The browser globals that @grafana/data needs in order to load.
globalThis.window = {};
globalThis.navigator ??= { languages: ["en-US"] };

// Grafana fills these two registries at start-up. @grafana/data exports their entries, but leaves them empty.
grafana.standardTransformersRegistry.setInit(() =>
  Object.values(grafana.standardTransformers)
    .filter((each) => panel.transformations?.some(({ id }) => id === each.id))
    .map((each) => ({ id: each.id, name: each.id, transformation: async () => each })),
);
const property = (id, process) => {
  const isCustom = id.startsWith("custom.");
  return { id, name: id, path: id.replace("custom.", ""), isCustom, process, shouldApply: () => true };
};
const registry = new grafana.FieldConfigOptionsRegistry(() => [
  property("unit", grafana.unitOverrideProcessor),
  property("decimals", grafana.numberOverrideProcessor),
  property("noValue", grafana.stringOverrideProcessor),
  property("links", grafana.dataLinksOverrideProcessor),
  property("mappings", grafana.valueMappingsOverrideProcessor),
  ...["wrapText", "cellOptions", "minWidth"].map((name) => property(`custom.${name}`, grafana.identityOverrideProcessor)),
]);

// As the Prometheus data source lays out an instant query: as a table, or as one frame for each series.
function frames() {
  const time = (rows) => ({ name: "Time", type: "time", values: rows.map((row) => row.value[0] * 1000) });
  const value = (rows) => ({ name: "Value", type: "number", values: rows.map((row) => Number(row.value[1])) });
  if (panel.targets[0].format !== "table") {
    return result.map((row) => ({ fields: [time([row]), { ...value([row]), labels: row.metric }] }));
  }
  const labels = [...new Set(result.flatMap((row) => Object.keys(row.metric)))].sort();
  const column = (name) => ({ name, type: "string", values: result.map((row) => row.metric[name] ?? "") });
  return [{ fields: [time(result), ...labels.map(column), value(result)] }];
}

// A link gets a cell's text as it is shown, not its value.
function replaceVariables(text, scope) {
  return text.replace(/\$\{([\w.]+)(?::(\w+))?\}/g, (whole, name, format) => {
    if (!name.startsWith("__data.fields.")) return variables[name] ?? whole;
    const { frame, rowIndex } = scope.__dataContext.value;
    const cell = grafana.getFieldDisplayValuesProxy({ frame, rowIndex })[name.split(".")[2]];
    const shown = grafana.formattedValueToString(cell);
    return format === "percentencode" ? encodeURIComponent(shown) : shown;
  });
}

function cell(field, row) {
  const text = grafana.formattedValueToString(field.display(field.values[row]));
  return { text, links: field.getLinks({ valueRowIndex: row }).map((link) => link.href), custom: field.config.custom };
}

(async () => {
  const data = await firstValueFrom(
    grafana.transformDataFrame(panel.transformations ?? [], frames().map(grafana.createDataFrame)),
  );
  const options = { data, fieldConfig: panel.fieldConfig, replaceVariables, theme: grafana.createTheme() };
  const rows = grafana.applyFieldOverrides({ ...options, fieldConfigRegistry: registry }).flatMap((frame) =>
    Array.from({ length: frame.length }, (_, row) =>
      Object.fromEntries(frame.fields.map((field) => [grafana.getFieldDisplayName(field, frame), cell(field, row)])),
    ),
  );
  console.log(JSON.stringify(rows));
})();
