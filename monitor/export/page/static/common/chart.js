// The one place that speaks to Chart.js: colours, series, and keeping a chart alive across refreshes.

/** One of the theme's, or any that CSS knows. */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim() || name;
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
/** Points that are no part of a line. */
const crosses = (label, name, data) =>
  line(label, name, data, { showLine: false, pointStyle: "crossRot", pointRadius: 4, borderWidth: 1.5, clip: 6 });
const marker = (data) =>
  line("Threshold", "text", data, { pointRadius: data.length === 1 ? 5 : 0, borderWidth: 1.5, order: -1, clip: 8 });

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
  const key = ({ label, borderColor, borderDash, showLine, data }) =>
    h(
      "li",
      {
        class: !showLine ? "cross" : borderDash ? "dashed" : data.length === 1 ? "dot" : "solid",
        key: label,
        style: { "--key": borderColor },
      },
      label,
    );
  return [
    h(Canvas, { description, datasets, options }),
    h("ul", { class: "legend" }, datasets.filter(({ label, data }) => label && data.length).map(key)),
  ];
}

function Canvas({ description, datasets, options }) {
  const canvas = useRef();
  useLayoutEffect(() => {
    const drawn = new Chart(canvas.current, { type: "scatter", options });
    return () => drawn.destroy();
  }, []);
  // Moving the slider or a refresh leaves most charts as they are, and drawing is what takes the time.
  useLayoutEffect(() => {
    Object.assign(Chart.getChart(canvas.current), { data: { datasets }, options }).update();
  }, [JSON.stringify([datasets, options.scales])]);
  return h("div", { class: "chart" }, h("canvas", { ref: canvas, role: "img", "aria-label": description }));
}
