// The page's numbers, which report/pages.py has packed. The other scripts follow in one module.

const packed = Uint8Array.from(atob(document.getElementById("data").textContent), (letter) =>
  letter.charCodeAt(0),
);
const data = await new Response(
  new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip")),
).json();
