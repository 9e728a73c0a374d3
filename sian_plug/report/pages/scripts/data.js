// The page's numbers, which report/pages/rendering.py has packed. The other scripts follow in one module.

const packed = Uint8Array.from(atob(document.getElementById("data").textContent), (letter) =>
  letter.charCodeAt(0),
);
const data = await new Response(
  new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip")),
).json();

/** One value of an array of a chart or a table. Anything else is the same at every index. */
function valueAt(values, ...index) {
  if (Array.isArray(values)) return values[index[0]];
  if (!values?.strides) return values;
  return data.pools[values.pool][sum(values.strides.map((stride, k) => stride * index[k]))];
}

const sum = (values) => values.reduce((total, each) => total + each, 0);

/** As `amount` in plots/text.py. Whole digits are never rounded off. */
function amount(value, { unit, digits }) {
  if (unit === "ratio") return `×${amount(Math.exp(value), { digits })}`;
  if (unit === "share") return `${amount(100 * value, { digits })}%`;
  const size = Math.abs(value);
  const notation = size && (size < 1e-6 || size >= 1e15) ? "scientific" : "standard";
  const whole = notation === "standard" ? Math.ceil(Math.log10(size + 1)) : 0;
  const maximumSignificantDigits = Math.min(Math.max(digits, whole), 15);
  const text = (value + 0).toLocaleString("en-US", { maximumSignificantDigits, notation });
  return (unit === "effect" && value > 0 ? "+" : "") + text.replace(/^-/, "−");
}
