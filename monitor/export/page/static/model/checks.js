// What is being watched.

const VERDICTS = { firing: "Firing", quiet: "OK", not_ready: "Not ready" };

function checksCard(model, version) {
  const own = model.alerts.filter((alert) => !alert.part && (!alert.window || alert.version === version.name));
  const verdict = (alerts, name) => {
    const alert = alerts.find(({ window }) => window === name || !window);
    return alert ? badge(alert.state, VERDICTS[alert.state]) : DASH;
  };
  const names = version.windows.map(({ name }) => name).filter((name) => name !== "baseline");
  const columns = {
    Alert: ([name, [first]]) => h("code", { title: first.title }, name),
    ...Object.fromEntries(names.map((name) => [name, ([, alerts]) => verdict(alerts, name)])),
  };
  const subtitle = "Not ready means that the data cannot tell, not that all is well.";
  return card(
    "Checks",
    subtitle,
    table(
      "Checks",
      columns,
      groupedBy(own, ({ alert }) => alert),
    ),
  );
}
