// A click on the map gives its place, as shares of the frame from the bottom and from the left.
element.addEventListener("click", (event) => {
  const frame = element.querySelector("svg rect")?.getBoundingClientRect();
  if (!frame) return;
  const shares = [(frame.bottom - event.clientY) / frame.height, (event.clientX - frame.left) / frame.width];
  if (shares.every((share) => share >= 0 && share <= 1)) trigger("select", { index: shares, value: null });
});
