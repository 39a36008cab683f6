// The charts' axes.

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

const scoreAxis = ({ scale, ticks }) =>
  labeledAxis(scale === "linear" ? "Score" : `Score (${scale} scale)`, 0, 1, ticks);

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
  // The cursor's UTC fields are what the zone's clocks show.
  const cursor = new Date(min + zoneOffset(min));
  if (step < HOUR) cursor.setUTCMinutes(0, 0, 0);
  else cursor.setUTCHours(0, 0, 0, 0);
  if (!fitting) cursor.setUTCDate(1);
  for (let at; (at = cursor - zoneOffset(cursor - zoneOffset(cursor))) <= max;) {
    if (at >= min) ticks.push({ at, label: spell(at) === "00:00" ? day(at) : spell(at) });
    if (fitting) cursor.setTime(+cursor + step);
    else cursor.setUTCMonth(cursor.getUTCMonth() + Math.ceil((max - min) / (300 * DAY)));
  }
  return labeledAxis("", min, max, ticks);
}
