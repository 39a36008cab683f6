// What is being watched.

const VERDICTS = { firing: "Firing", quiet: "OK", not_ready: "Not ready" };

function checksCard(model, version) {
  const own = model.alerts.filter((alert) => !alert.window || alert.version === version.name);
  const verdict = (alerts, name) => {
    const here = alerts.filter(({ window }) => window === name || !window);
    const [alert, parts] = [here.find(({ part }) => !part), here.filter(({ part }) => part)];
    if (parts.length && alert?.state !== "firing") {
      return h("span", { title: parts.map(({ part }) => part).join(", ") }, badge("firing", "In part"));
    }
    return alert ? badge(alert.state, VERDICTS[alert.state]) : DASH;
  };
  const names = version.windows.map(({ name }) => name).filter((name) => name !== "baseline");
  const columns = {
    Alert: ([name, [first]]) => h("code", { title: first.title }, name),
    ...Object.fromEntries(names.map((name) => [name, ([, alerts]) => verdict(alerts, name)])),
  };
  const subtitle = version.served
    ? "Not ready means that the data cannot tell, not that all is well. In part: it fires for a segment or class."
    : "This version is no longer served, so it is not checked.";
  const rows = groupedBy(own, ({ alert }) => alert);
  return card("Checks", subtitle, h(Table, { name: "Checks", columns, rows, isSortable: false }));
}
