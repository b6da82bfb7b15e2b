// What the pointer, the wheel and the keyboard do on the map.
const DRAG_FROM = 4;
const KEY_STEP = 40;
const ZOOM_STEP = 1.5;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
// A wheel that was turning the page this many milliseconds ago goes on turning it.
const SCROLL_MEMORY = 350;

const between = (first, second) => Math.hypot(first[0] - second[0], first[1] - second[1]);

function placeOf(event, canvas) {
  const box = canvas.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

function watchPointers(view, on) {
  const { overlay, camera } = view;
  const pressed = new Map();
  let start = null;
  let isDragging = false;

  function drag(event, place) {
    const before = pressed.get(event.pointerId);
    isDragging ||= between(place, start) > DRAG_FROM;
    if (!isDragging) return;
    pressed.set(event.pointerId, place);
    on.hover(-1);
    if (pressed.size === 2) {
      const other = [...pressed].find(([id]) => id !== event.pointerId)[1];
      view.lasso = null;
      camera.zoomAt(between(place, other) / Math.max(between(before, other), 1), ...other);
    } else if (view.lasso) {
      if (between(place, view.lasso.at(-1)) > 3) view.lasso.push(place);
      return view.drawOverlay();
    } else {
      camera.pan(place[0] - before[0], place[1] - before[1]);
    }
    view.drawSoon();
  }

  function release(event) {
    const line = view.lasso;
    view.lasso = null;
    view.drawOverlay();
    if (!pressed.delete(event.pointerId) || event.type === "pointercancel") return;
    if (line && isDragging) return on.select(view.dotsInside(line), event.ctrlKey || event.metaKey);
    if (isDragging) return;
    const community = view.lettering.communityAt(...start);
    const dot = view.dotAt(...start);
    if (community && event.shiftKey) on.select(community.dots.filter(view.isShown), false);
    else if (dot >= 0) on.open(dot);
  }

  overlay.onpointerdown = (event) => {
    if (event.button || !view.lettering) return;
    start = placeOf(event, overlay);
    isDragging = pressed.size > 0;
    pressed.set(event.pointerId, start);
    overlay.setPointerCapture(event.pointerId);
    if (event.shiftKey || on.wantsLasso()) view.lasso = [start];
  };
  // JupyterLab would take a press with Shift as a wish to select cells.
  overlay.onmousedown = (event) => {
    event.stopPropagation();
    event.preventDefault();
    overlay.focus({ preventScroll: true });
  };
  overlay.onpointermove = (event) => {
    const place = placeOf(event, overlay);
    if (pressed.has(event.pointerId)) drag(event, place);
    else if (view.lettering) on.hover(view.dotAt(...place));
  };
  overlay.onpointerup = overlay.onpointercancel = release;
  overlay.onpointerleave = overlay.onblur = () => on.hover(-1);
}

function watchWheel(view, on, signal) {
  const { overlay, camera } = view;
  let scrolledAt = -Infinity;
  const noteScroll = (event) => (scrolledAt = event.defaultPrevented ? -Infinity : event.timeStamp);
  addEventListener("wheel", noteScroll, { passive: true, signal });
  function zoom(event) {
    const isScrolling = event.timeStamp - scrolledAt < SCROLL_MEMORY;
    const hasNoRoom = camera.zoom === 1 && event.deltaY > 0;
    if (!event.ctrlKey && (hasNoRoom || (isScrolling && event.target !== document.activeElement)))
      return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    // A pinch on a touchpad comes as a slow wheel with Ctrl.
    const speed = event.ctrlKey && Math.abs(pixels) < 50 ? 0.01 : 0.0025;
    camera.zoomAt(Math.exp(-pixels * speed), ...placeOf(event, overlay));
    on.hover(-1);
    view.drawSoon();
  }
  overlay.addEventListener("wheel", zoom, { passive: false });
}

function watchKeys(view, on) {
  const { overlay, camera } = view;
  const middleDot = () => view.dotAt(camera.width / 2, camera.height / 2, Infinity);
  overlay.onkeydown = (event) => {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in ARROWS) camera.pan(...ARROWS[key].map((sign) => sign * KEY_STEP));
    else if (key === "+" || key === "=") camera.zoomAt(ZOOM_STEP);
    else if (key === "-") camera.zoomAt(1 / ZOOM_STEP);
    else if (key === "0") camera.fit();
    else if (key === "a") on.select(view.inView, false);
    else if (key === "Escape") on.select([], false);
    else if (key === "Enter" && !event.shiftKey && middleDot() >= 0) on.open(middleDot());
    else return;
    event.preventDefault();
    event.stopPropagation();
    view.draw();
    on.hover(key in ARROWS ? middleDot() : -1);
  };
}

/** `on` has hover(dot), open(dot), select(dots, adds) and wantsLasso(). */
export function watchGestures(view, on, signal) {
  watchPointers(view, on);
  watchWheel(view, on, signal);
  watchKeys(view, on);
}
