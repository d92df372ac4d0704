const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const PANELS = ["before", "after", "removed"];
const TYPES = { int16: Int16Array, float32: Float32Array, float64: Float64Array };

// The bytes of a plane come rank by rank: the lowest of every value first.
async function unpack({ type, bytes }) {
  const packed = Uint8Array.from(atob(bytes), (letter) => letter.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const ranks = new Uint8Array(await new Response(stream).arrayBuffer());
  const size = TYPES[type].BYTES_PER_ELEMENT;
  const count = ranks.length / size;
  const joined = new Uint8Array(ranks.length);
  for (let rank = 0; rank < size; rank++) {
    for (let i = 0; i < count; i++) joined[i * size + rank] = ranks[rank * count + i];
  }
  const values = new TYPES[type](joined.buffer);
  if (type !== "int16") return values;
  return new Float32Array(values).map((value) => (value === data.padding ? NaN : value));
}

for (const view of Object.values(data.views)) {
  for (const plane of view.planes) for (const name in plane) plane[name] = await unpack(plane[name]);
}

// All panels share these. Points are in the plane's pixels.
let view, centre, region;
const pictures = {};
const values = {};

// How many of a panel's widths a pixel spans, across and down.
function pixelSize() {
  const [rows, columns] = view.shape;
  const aspect = view.aspect ?? 1;
  const across = 2 ** element("zoom").valueAsNumber / Math.max(columns, rows * aspect);
  return { x: across, y: across * aspect };
}

function pointAt(event) {
  const box = event.target.getBoundingClientRect();
  const size = pixelSize();
  return {
    x: centre.x + ((event.clientX - box.left) / box.width - 0.5) / size.x,
    y: centre.y + ((event.clientY - box.top) / box.height - 0.5) / size.y,
  };
}

function greys(pixels, [low, high]) {
  const [rows, columns] = view.shape;
  const picture = new ImageData(columns, rows);
  for (let i = 0; i < pixels.length; i++) {
    const grey = (255 * (pixels[i] - low)) / (high - low);
    picture.data[4 * i] = picture.data[4 * i + 1] = picture.data[4 * i + 2] = grey;
    picture.data[4 * i + 3] = 255;
  }
  const canvas = new OffscreenCanvas(columns, rows);
  canvas.getContext("2d").putImageData(picture, 0, 0);
  return canvas;
}

// Of the pixels whose centres lie in the region, less padding.
function statistics(pixels) {
  const [rows, columns] = view.shape;
  const { x, y, across, down } = region;
  let [count, mean, squares] = [0, 0, 0];
  for (let row = Math.max(0, Math.floor(y - down)); row < Math.min(rows, y + down); row++) {
    const reach = across * Math.sqrt(1 - ((row + 0.5 - y) / down) ** 2);
    const end = Math.min(columns, x + reach - 0.5);
    for (let column = Math.max(0, Math.ceil(x - reach - 0.5)); column < end; column++) {
      const value = pixels[row * columns + column];
      if (!Number.isFinite(value)) continue;
      const step = value - mean;
      mean += step / ++count;
      squares += step * (value - mean);
    }
  }
  if (count < 2) return "The region holds too few pixels";
  const shown = (value, digits) => +value.toPrecision(digits);
  return `Mean ${shown(mean, 5)}, SD ${shown(Math.sqrt(squares / (count - 1)), 4)}, ${count} pixels`;
}

function draw() {
  const size = pixelSize();
  for (const name of PANELS) {
    const canvas = element(name);
    const side = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.width = canvas.height = side;
    const context = canvas.getContext("2d");
    const [across, down] = [size.x * side, size.y * side];
    context.imageSmoothingEnabled = false; // smoothing would hide the noise that is to be judged
    context.setTransform(across, 0, 0, down, side / 2 - centre.x * across, side / 2 - centre.y * down);
    context.drawImage(pictures[name], 0, 0);
    if (region) context.ellipse(region.x, region.y, region.across, region.down, 0, 0, 2 * Math.PI);
    context.resetTransform();
    Object.assign(context, { strokeStyle: "#ffb000", lineWidth: 1.5 * devicePixelRatio });
    context.stroke();
    element(`${name}-region`).value = region ? statistics(values[name]) : "";
  }
}

function showSlice() {
  const index = element("slice").valueAsNumber;
  const other = element("other").value;
  const plane = view.planes[index];
  const range = [element("low").valueAsNumber, element("high").valueAsNumber];
  values.before = plane[other || "image"];
  values.after = plane.image;
  values.removed = new Float64Array(values.before).map((value, i) => value - values.after[i]);
  for (const name of PANELS) {
    pictures[name] = greys(values[name], name === "removed" ? data.removedWindow : range);
  }
  element("position").value = `${view.places[index] + 1} of ${view.count}`;
  element("left").textContent = `(${other})`;
  element("subtraction").textContent = `(${other} − image, ${data.removedWindow.join(" to ")})`;
  draw();
}

function whatIsHeld() {
  const { places, count, shape, whole, aspect } = view;
  const numbers = places.map((place) => place + 1).join(", ");
  const sentences = [
    places.length === count
      ? "This view holds every slice."
      : `To keep the file small, this view holds ${places.length} of ${count} slices: ${numbers}.`,
    `${shape}` === `${whole}` ? "" : `It holds the middle ${shape.join(" × ")} of ${whole.join(" × ")} pixels.`,
    "The values are exact, and at full resolution.",
    aspect ? "" : "The distance between slices is unknown or uneven, so the height is not to scale.",
  ];
  return sentences.join(" ");
}

function fit() {
  centre = { x: view.shape[1] / 2, y: view.shape[0] / 2 };
  element("zoom").value = 0;
}

function showView() {
  view = data.views[element("view").value];
  region = null;
  fit();
  Object.assign(element("slice"), { max: view.planes.length - 1, value: view.planes.length >> 1 });
  element("held").textContent = whatIsHeld();
  showSlice();
}

function applyPreset() {
  const range = data.windows[element("preset").value];
  [element("low").value, element("high").value] = range.map((value) => +value.toPrecision(5));
}

// Moves the images so that `point` lies under the pointer.
function hold(point, event) {
  const now = pointAt(event);
  centre = { x: centre.x + point.x - now.x, y: centre.y + point.y - now.y };
}

function zoom(event) {
  event.preventDefault();
  const point = pointAt(event);
  element("zoom").valueAsNumber -= Math.max(-1, Math.min(1, event.deltaY / 300));
  hold(point, event);
  draw();
}

function drag(down) {
  const canvas = down.target;
  const start = pointAt(down);
  const draws = down.shiftKey || element("tool").value === "region";
  canvas.setPointerCapture(down.pointerId);
  canvas.onlostpointercapture = () => (canvas.onpointermove = null);
  canvas.onpointermove = (event) => {
    if (draws) {
      const end = pointAt(event);
      const [across, down] = [Math.abs(end.x - start.x) / 2, Math.abs(end.y - start.y) / 2];
      region = { x: (start.x + end.x) / 2, y: (start.y + end.y) / 2, across, down };
    } else {
      hold(start, event);
    }
    draw();
  };
}

const on = (id, type, ...steps) =>
  element(id).addEventListener(type, (event) => steps.forEach((step) => step(event)));

for (const name in data.views) element("view").add(new Option(name));
for (const name in data.windows) element("preset").add(new Option(name));
for (const name in data.views.Axial.planes[0]) {
  if (name !== "image") element("other").add(new Option(name));
}
for (const part of document.querySelectorAll(".paired")) part.hidden = !element("other").value;
on("view", "input", showView);
on("preset", "input", applyPreset, showSlice);
on("zoom", "input", draw);
on("fit", "click", fit, draw);
for (const id of ["slice", "other"]) on(id, "input", showSlice);
for (const id of ["low", "high"]) {
  on(id, "input", () => (element("preset").selectedIndex = -1), showSlice);
}
for (const name of PANELS) {
  on(name, "wheel", zoom);
  on(name, "pointerdown", drag);
}
addEventListener("resize", draw);
applyPreset();
showView();
document.body.dataset.ready = "true";
