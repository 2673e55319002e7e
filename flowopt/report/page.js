const dark = matchMedia("screen and (prefers-color-scheme: dark)");
const narrow = matchMedia("(max-width: 600px)");
const touch = matchMedia("(pointer: coarse), (max-width: 600px)");
// On a dark page it is the bright shades that stand out, so they go to the best scores.
const DARK_SHADES = [[0, "#332e52"], [0.6, "#6f5fb8"], [1, "#d5ccfc"]];

// On a phone the bar of shades lies above the figure, since the side has no room for it.
function shading({ colorscale, colorbar, ...rest }) {
  const place = { xref: "container", x: 0, xanchor: "left", yref: "container", y: 1, yanchor: "top" };
  const size = { lenmode: "pixels", len: 280, xpad: 24, ticklabeloverflow: "allow" };
  const above = { ...colorbar, ...place, ...size, orientation: "h", title: {} };
  return {
    ...rest,
    colorscale: dark.matches ? DARK_SHADES : colorscale,
    colorbar: narrow.matches ? above : colorbar,
  };
}

// A figure takes the page's colours. Under a finger it does not zoom, so that a swipe scrolls.
function fitted(layout, width) {
  const style = getComputedStyle(document.documentElement);
  const [card, ink, muted, line] = ["card", "ink", "muted", "line"].map((name) =>
    style.getPropertyValue(`--${name}`).trim(),
  );
  const axis = (own) => ({ ...own, gridcolor: line, fixedrange: touch.matches });
  return {
    ...layout,
    ...(layout.coloraxis && { coloraxis: shading(layout.coloraxis) }),
    width,
    xaxis: axis(layout.xaxis),
    yaxis: axis(layout.yaxis),
    dragmode: touch.matches ? false : "zoom",
    paper_bgcolor: card,
    plot_bgcolor: card,
    font: { ...layout.font, color: muted },
    hoverlabel: { ...layout.hoverlabel, bgcolor: card, font: { color: ink, size: 12 } },
  };
}

// Only the chosen views are drawn, so that the others cost nothing.
function draw() {
  for (const select of document.querySelectorAll(".switch select")) {
    const views = select.closest(".switch").querySelectorAll(":scope > .option");
    views.forEach((view, index) => (view.hidden = index !== select.selectedIndex));
    const shown = select.parentElement.querySelector("output");
    if (shown) shown.textContent = select.value;
  }
  for (const plot of document.querySelectorAll(".plot")) {
    const width = plot.offsetWidth;
    const look = [width, dark.matches, touch.matches].join();
    if (width && look !== plot.dataset.look) {
      plot.dataset.look = look;
      const { data, layout } = JSON.parse(plot.dataset.figure);
      Plotly.react(plot, data, fitted(layout, width), { displayModeBar: false });
    }
  }
}

// A section that is opened under one setting is open under the others too.
function openAlike({ target }) {
  const title = (details) => details.querySelector("summary").textContent;
  if (!target.closest(".option") || target.closest(".option").hidden) return;
  for (const other of document.querySelectorAll(".option[hidden] details")) {
    if (title(other) === title(target)) other.open = target.open;
  }
}

for (const event of ["pageshow", "change", "resize"]) addEventListener(event, draw);
for (const query of [dark, touch]) query.addEventListener("change", draw);
addEventListener("toggle", openAlike, true);
