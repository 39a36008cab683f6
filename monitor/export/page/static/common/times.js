// Instants and lengths of time as text.

const [SECOND, MINUTE, HOUR, DAY] = [1e3, 6e4, 36e5, 864e5];

const DATE = { month: "short", day: "numeric" };
const TIME = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const dated = (options) => {
  const { format } = new Intl.DateTimeFormat("en", options);
  return (moment) => (moment == null ? DASH : format(new Date(moment)));
};
/** Only a recent date can do without its year. */
const withYearIfOld = (options) => {
  const [recent, old] = [dated(options), dated({ ...options, year: "numeric" })];
  return (moment) => (Date.now() - new Date(moment) < 180 * DAY ? recent : old)(moment);
};
const day = withYearIfOld(DATE);
const month = dated({ month: "short", year: "numeric" });
const clock = dated(TIME);
const clockWithSeconds = dated({ ...TIME, second: "2-digit" });
const dayAndTime = withYearIfOld({ ...DATE, ...TIME });
const fullTime = dated({ ...DATE, year: "numeric", ...TIME, second: "2-digit", timeZoneName: "short" });

function duration(from, to) {
  const length = Math.max(0, new Date(to) - new Date(from));
  const [unit, name] = [
    [DAY, "day"],
    [HOUR, "hour"],
    [MINUTE, "minute"],
  ].find(([size]) => length >= 2 * size || length === size) ?? [SECOND, "second"];
  return counted(Math.round(length / unit), name);
}
