const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const [depth, height, width] = data.shape;

async function unpack({ low, step, padding, codes }) {
  const bytes = Uint8Array.from(atob(codes), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const values = new Uint16Array(await new Response(stream).arrayBuffer());
  return Float32Array.from(values, (code) => (code === padding ? NaN : low + step * code));
}

const volumes = {};
for (const [name, packed] of Object.entries(data.volumes)) volumes[name] = await unpack(packed);

function paint(canvas, [low, high], valueAt) {
  Object.assign(canvas, { width, height });
  const picture = new ImageData(width, height);
  for (let i = 0; i < width * height; i++) {
    picture.data.fill((255 * (valueAt(i) - low)) / (high - low), 4 * i, 4 * i + 3);
    picture.data[4 * i + 3] = 255;
  }
  const context = canvas.getContext("2d");
  context.putImageData(picture, 0, 0);
  return context;
}

function draw() {
  const z = element("slice").valueAsNumber;
  const other = element("other").value;
  const sliceOf = (name) => volumes[name].subarray(z * width * height);
  const [before, after] = [sliceOf(other || "image"), sliceOf("image")];
  const split = Math.round(element("split").valueAsNumber * width);
  const range = [element("low").valueAsNumber, element("high").valueAsNumber];

  const context = paint(element("comparison"), range, (i) => (i % width < split ? before : after)[i]);
  context.fillStyle = "#ffb000";
  if (other) context.fillRect(split, 0, 1, height);
  paint(element("removed"), data.removedWindow, (i) => before[i] - after[i]);
  element("position").textContent = `${data.slices[z] + 1} of ${data.count}`;
  element("left").textContent = other;
  element("subtraction").textContent = `${other} − image (${data.removedWindow.join(" to ")})`;
}

function applyPreset() {
  const range = data.windows[element("preset").value];
  [element("low").value, element("high").value] = range.map((value) => +value.toPrecision(5));
}

function drag(event) {
  if (!event.buttons) return;
  element("split").value = event.offsetX / event.target.clientWidth;
  draw();
}

for (const name in data.windows) element("preset").add(new Option(name));
for (const name in volumes) if (name !== "image") element("other").add(new Option(name));
for (const part of document.querySelectorAll(".paired")) part.hidden = !element("other").value;
Object.assign(element("slice"), { max: depth - 1, value: depth >> 1 });
element("preset").addEventListener("input", applyPreset);
for (const id of ["low", "high"]) {
  element(id).addEventListener("input", () => (element("preset").selectedIndex = -1));
}
element("comparison").addEventListener("pointerdown", drag);
element("comparison").addEventListener("pointermove", drag);
document.addEventListener("input", draw);
applyPreset();
draw();
document.body.dataset.ready = "true";
