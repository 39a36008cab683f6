// The one place that speaks to Chart.js: colours, axes, series, and keeping a chart alive across refreshes.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const tint = (name, alpha = "26") => colour(name) + alpha;
const points = (xs, ys) => xs.map((x, index) => ({ x, y: ys[index] }));

function line(label, name, data, more = {}) {
  return {
    label,
    data,
    borderColor: colour(name),
    backgroundColor: colour(name),
    borderWidth: 2,
    borderJoinStyle: "round",
    pointRadius: 0,
    showLine: true,
    ...more,
  };
}

const dashed = (label, name, data, more) => line(label, name, data, { borderDash: [5, 4], borderWidth: 1.5, ...more });
const guide = (label, data) => line(label, "faint", data, { borderWidth: 1, borderDash: [2, 3], isGuide: true });
const marker = (data) =>
  line("Threshold", "text", data, { pointRadius: data.length === 1 ? 5 : 0, borderWidth: 1.5, order: -1, clip: 8 });

function axis(title, more = {}) {
  return {
    type: "linear",
    title: { display: Boolean(title), text: title, color: colour("muted") },
    grid: { color: colour("grid") },
    border: { display: false },
    ...more,
    ticks: { color: colour("muted"), maxRotation: 0, maxTicksLimit: 6, ...more.ticks },
  };
}

const percentTick = (share) => `${Number((100 * share).toPrecision(6))}%`;
const shareAxis = (title, more) => axis(title, { min: 0, max: 1, ticks: { callback: percentTick }, ...more });

/** `ticks` are `{at, label}`. */
function labeledAxis(title, min, max, ticks) {
  return axis(title, {
    min,
    max,
    afterBuildTicks: (scale) => (scale.ticks = ticks.map(({ at }) => ({ value: at }))),
    ticks: { maxTicksLimit: 12, autoSkipPadding: 12, callback: (value) => ticks.find(({ at }) => at === value)?.label },
  });
}

function timeAxis(min, max) {
  const steps = [
    [SECOND, clockWithSeconds, [1, 5, 15, 30]],
    [MINUTE, clock, [1, 5, 15, 30]],
    [HOUR, clock, [1, 3, 6, 12]],
    [DAY, day, [1, 2, 7, 14]],
  ];
  const fitting = steps
    .flatMap(([unit, spell, counts]) => counts.map((count) => [count * unit, spell]))
    .find(([step]) => max - min <= 10 * step);
  const [step, spell] = fitting ?? [DAY, month];
  const ticks = [];
  const cursor = new Date(min);
  if (step < HOUR) cursor.setMinutes(0, 0, 0);
  else cursor.setHours(0, 0, 0, 0);
  if (!fitting) cursor.setDate(1);
  while (cursor <= max) {
    const label = spell(cursor);
    if (cursor >= min) ticks.push({ at: +cursor, label: label === "00:00" ? day(cursor) : label });
    // By the calendar, since days and months differ in length.
    if (!fitting) cursor.setMonth(cursor.getMonth() + Math.ceil((max - min) / (300 * DAY)));
    else if (step >= DAY) cursor.setDate(cursor.getDate() + step / DAY);
    else cursor.setTime(+cursor + step);
  }
  return labeledAxis("", min, max, ticks);
}

/** `description` stands in for the picture; `explain` gives a point's tooltip. Series without a label have no legend. */
function chart({ description, series, x, y, explain }) {
  const datasets = series.filter(Boolean);
  const options = {
    animation: false,
    maintainAspectRatio: false,
    locale: "en",
    scales: { x, y },
    interaction: { mode: "nearest", intersect: false },
    plugins: {
      legend: { display: false },
      tooltip: {
        displayColors: false,
        filter: ({ dataset }, index) => !dataset.isGuide && index === 0,
        callbacks: { title: (items) => items[0]?.dataset.label, label: ({ raw }) => explain(raw) },
      },
    },
  };
  const draw = (canvas) => {
    // Moving the slider or a refresh leaves most charts as they are, and drawing is what takes the time.
    const picture = JSON.stringify([datasets, x, y]);
    if (picture === canvas.picture) return;
    canvas.picture = picture;
    const drawn = Chart.getChart(canvas);
    if (drawn) Object.assign(drawn, { data: { datasets }, options }).update();
    else new Chart(canvas, { type: "scatter", data: { datasets }, options });
  };
  const key = ({ label, borderColor, borderDash, data }) =>
    h(
      "li",
      {
        class: borderDash ? "dashed" : data.length === 1 ? "dot" : "solid",
        key: label,
        style: { "--key": borderColor },
      },
      label,
    );
  return [
    h("div", { class: "chart" }, h("canvas", { role: "img", "aria-label": description, after: draw })),
    h("ul", { class: "legend" }, datasets.filter(({ label, data }) => label && data.length).map(key)),
  ];
}

/** Draws `view()` now and when the colours change, and returns the function that draws it again. */
function mount(view) {
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const redraw = () => {
    patch(document.getElementById("root"), view());
    for (const drawn of Object.values(Chart.instances)) if (!drawn.canvas.isConnected) drawn.destroy();
  };
  for (const query of ["(prefers-color-scheme: dark)", "print"]) matchMedia(query).addEventListener("change", redraw);
  redraw();
  return redraw;
}
