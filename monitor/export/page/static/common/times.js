// Instants and lengths of time as text.

const [SECOND, MINUTE, HOUR, DAY] = [1e3, 6e4, 36e5, 864e5];

const DATE = { month: "short", day: "numeric" };
const TIME = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };

/** Every time that is shown is in this zone: the reader's, unless a report sets another before it draws. */
let timeZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

const dated = (options) => {
  const formats = {};
  return (moment) =>
    moment == null
      ? DASH
      : (formats[timeZone] ??= new Intl.DateTimeFormat("en", { ...options, timeZone })).format(new Date(moment));
};
/** Only a recent date can do without its year. */
const withYearIfOld = (options) => {
  const [recent, old] = [dated(options), dated({ ...options, year: "numeric" })];
  return (moment) => (Date.now() - new Date(moment) < 180 * DAY ? recent : old)(moment);
};
const day = withYearIfOld(DATE);
const dayAndYear = dated({ ...DATE, year: "numeric" });
const month = dated({ month: "short", year: "numeric" });
const clock = dated(TIME);
const clockWithSeconds = dated({ ...TIME, second: "2-digit" });
const dayAndTime = withYearIfOld({ ...DATE, ...TIME });
const fullTime = dated({ ...DATE, year: "numeric", ...TIME, second: "2-digit", timeZoneName: "short" });

const offsetName = dated({ timeZoneName: "longOffset" });

/** How far the zone's clocks are ahead of UTC. */
function zoneOffset(moment) {
  const [, sign, hours = 0, minutes = 0] = offsetName(moment).match(/GMT(?:([+-])(\d+):(\d+))?/);
  return (sign === "-" ? -1 : 1) * (hours * HOUR + minutes * MINUTE);
}

const spanText = ({ from, to }) =>
  from ? `${dayAndTime(from)} to ${dayAndTime(to)}` : to ? `up to ${dayAndTime(to)}` : "without times";

/** The daemon words its evidence for logs too, with times in UTC. */
const inZone = (words) =>
  words.replace(/(\d{4}-\d\d-\d\d) (\d\d:\d\d) UTC/g, (_, date, time) => dayAndTime(`${date}T${time}Z`));

function duration(from, to) {
  const length = Math.max(0, new Date(to) - new Date(from));
  const [unit, name] = [
    [DAY, "day"],
    [HOUR, "hour"],
    [MINUTE, "minute"],
  ].find(([size]) => length >= 2 * size || length === size) ?? [SECOND, "second"];
  return counted(Math.round(length / unit), name);
}
