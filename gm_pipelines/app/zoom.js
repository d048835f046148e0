// Dragging across a chart asks for that share of its time axis; a double click, for all of it.
let drag = null;
const share = (event) => Math.min(1, Math.max(0, (event.clientX - drag.frame.left) / drag.frame.width));

element.addEventListener("pointerdown", (event) => {
  const frame = element.querySelector("svg rect")?.getBoundingClientRect();
  if (!frame) return;
  drag = { frame, shade: element.appendChild(document.createElement("div")) };
  drag.from = share(event);
  drag.shade.className = "shade";
  element.setPointerCapture(event.pointerId);
});
element.addEventListener("pointermove", (event) => {
  if (!drag) return;
  const left = drag.frame.left - element.getBoundingClientRect().left;
  drag.shade.style.left = `${left + Math.min(drag.from, share(event)) * drag.frame.width}px`;
  drag.shade.style.width = `${Math.abs(share(event) - drag.from) * drag.frame.width}px`;
});
element.addEventListener("pointerup", (event) => {
  if (!drag) return;
  const shares = [drag.from, share(event)].sort((a, b) => a - b);
  drag.shade.remove();
  drag = null;
  if (shares[1] - shares[0] > 0.005) trigger("select", { index: shares, value: null });
});
element.addEventListener("dblclick", () => trigger("clear"));
