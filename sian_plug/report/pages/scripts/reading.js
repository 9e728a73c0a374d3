// Gives the values of the point that is pointed at, or that the arrow keys have reached.

const readout = document.getElementById("readout");

/**
 * `grid` holds rows of points, each with its `readout` and with ranges `x` and `y` in pixels. A row runs
 * `along` one of the two axes.
 */
function makeReadable(plot, grid, along, width) {
  if (!grid.length) return;
  const marker = element("span", { className: "marker", hidden: true });
  plot.append(marker);
  let row = 0,
    column = 0;
  const zoom = () => plot.querySelector("svg").getBoundingClientRect().width / width;
  const middle = ([from, to]) => ((from + to) / 2) * zoom();

  function read() {
    const point = grid[row][column];
    Object.assign(marker.style, { left: `${middle(point.x)}px`, top: `${middle(point.y)}px` });
    readout.replaceChildren(...point.readout().map((line) => element("div", {}, line)));
    marker.hidden = readout.hidden = false;
    const { left, top } = marker.getBoundingClientRect(),
      room = document.documentElement.clientWidth - readout.offsetWidth - 8;
    readout.style.left = `${scrollX + 4 + clamp(left - readout.offsetWidth / 2, 0, room)}px`;
    const [above, lowest] = [top - readout.offsetHeight - 10, innerHeight - readout.offsetHeight];
    readout.style.top = `${scrollY + clamp(above < 0 ? top + 24 : above, 0, lowest)}px`;
    plot.style.cursor = point.link ? "pointer" : "";
  }

  function point(event) {
    const { left, top } = plot.getBoundingClientRect();
    const at = { x: (event.clientX - left) / zoom(), y: (event.clientY - top) / zoom() };
    const away = (each, axis) =>
      Math.max(Math.min(...each[axis]) - at[axis], at[axis] - Math.max(...each[axis]), 0);
    const least = (values) => values.indexOf(Math.min(...values));
    const nearest = grid.map((points) => least(points.map((each) => away(each, along))));
    row = least(
      nearest.map((index, k) => Math.hypot(away(grid[k][index], "x"), away(grid[k][index], "y"))),
    );
    column = nearest[row];
    read();
  }

  function hide() {
    marker.hidden = readout.hidden = true;
  }

  const follow = () => grid[row][column].link && location.assign(grid[row][column].link);

  function press(event) {
    if (event.key === "Escape") return hide();
    if (event.key === "Enter") return follow();
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[
      event.key
    ];
    if (!step) return;
    event.preventDefault();
    const [onwards, aside] = along === "x" ? step : step.reverse(),
      from = middle(grid[row][column][along]);
    row = clamp(row + aside, 0, grid.length - 1);
    // Another row may lack some points, so the place is kept, and not the index.
    const distances = grid[row].map((each) => Math.abs(middle(each[along]) - from));
    column = aside
      ? distances.indexOf(Math.min(...distances))
      : clamp(column + onwards, 0, grid[row].length - 1);
    read();
  }

  const handlers = {
    pointermove: point,
    pointerdown: point,
    click: follow,
    focus: read,
    keydown: press,
    blur: hide,
  };
  for (const [name, handler] of Object.entries(handlers)) plot.addEventListener(name, handler);
  // A finger leaves as soon as it has tapped, and the values must stay.
  plot.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hide());
}
