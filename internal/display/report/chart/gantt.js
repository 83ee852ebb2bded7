// The Gantt chart's controls.

const LEGEND_KINDS = 20, ZOOM_STEP = 2, KEY_PAN = 80;
const HINT = "Drag to pan. Ctrl-scroll, pinch or double-click to zoom.";

// drawGantt fills an element with a timeline's Gantt chart. The result's show(i) goes to an
// attempt, its update(timeline) draws a later one of the same jobs, and its stop() lets go of the
// page before the element is drawn again or removed.
export function drawGantt(element, timeline) { return new Gantt(element, timeline); }

class Gantt {
  constructor(element, timeline) {
    this.timeline = timeline;
    this.scene = new Scene(timeline);
    this.marks = {matches: null, found: [], selected: -1, critical: true};
    this.canvas = Object.assign(el("canvas"), {tabIndex: 0, role: "img", ariaLabel: "Tasks on their VMs over time"});
    this.painter = new Painter(this.canvas, this.scene);
    this.status = el("output", "", HINT);
    element.classList.add("chart");
    element.replaceChildren(this.tools(), this.canvas, this.legend());
    this.tip = new Tip(element);
    this.followPointer();
    this.followKeys();
    this.stop = whenRestyled(element, () => {
      this.painter.restyle();
      this.painter.paint(this.marks);
    });
  }

  // update keeps the zoom and the search.
  update(timeline) {
    const {start, span, scroll, horizon} = this.scene, {selected} = this.marks, before = this.timeline.attempts;
    Object.assign(this, {timeline, scene: new Scene(timeline), names: null});
    this.painter = new Painter(this.canvas, this.scene);
    this.painter.restyle();
    if (span < horizon) Object.assign(this.scene, {start, scroll, span: Math.min(span, this.scene.horizon)}).pan(0, 0);
    this.canvas.nextSibling.replaceWith(this.legend());
    this.search(this.query);
    this.marks.selected = timeline.attempts.task.indexOf(before.task[selected]);
  }

  show(attempt) {
    this.marks.selected = attempt;
    this.change(scene => scene.centre(attempt));
  }

  // change applies a change to the scene, and paints once in the next frame.
  change(apply) {
    apply?.(this.scene);
    this.tip.hide();
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.painter.paint(this.marks);
    });
  }

  tools() {
    const search = Object.assign(el("input"), {type: "search", placeholder: "Find a task", ariaLabel: "Find a task"});
    search.oninput = () => this.search(search.value.trim().toLowerCase());
    search.onkeydown = event => event.key === "Enter" && this.showNextMatch();
    const critical = Object.assign(el("input"), {type: "checkbox", checked: true});
    critical.onchange = () => this.change(() => { this.marks.critical = critical.checked; });
    const tool = (text, title, apply) => Object.assign(button("chart-button", text, () => this.change(apply)), {title, ariaLabel: title});
    return el("div", "chart-tools", search, this.status, el("label", "", critical, "Critical path"),
      tool("−", "Zoom out", scene => scene.zoom(1 / ZOOM_STEP)),
      tool("+", "Zoom in", scene => scene.zoom(ZOOM_STEP)),
      tool("Fit", "Show everything", scene => scene.reset()));
  }

  legend() {
    const {kinds, attempts, critical} = this.timeline;
    const entries = kinds.slice(0, LEGEND_KINDS).map((name, n) => [series(n), name]);
    if (kinds.length > LEGEND_KINDS) entries.push(["paper", `and ${number(kinds.length - LEGEND_KINDS)} more kinds`]);
    entries.push(["boot", "booting"], ["idle", "idle"]);
    for (const outcome in MARKS) if (attempts.outcome.includes(outcome)) entries.push([outcome, outcome]);
    if (critical.length) entries.push(["ink", "critical path"]);
    return legend(entries);
  }

  search(query) {
    const {task} = this.timeline.attempts, found = [], matches = query ? new Uint8Array(task.length) : null;
    this.names ??= task.map(name => name.toLowerCase());
    if (query) this.names.forEach((name, i) => name.includes(query) && (matches[i] = 1, found.push(i)));
    Object.assign(this.marks, {matches, found, selected: -1});
    this.query = query;
    this.status.value = !query ? HINT : found.length ? `${counted(found.length, "attempt")} found. Enter goes to the next.` : "No task matches.";
    this.change();
  }

  showNextMatch() {
    const {found, selected} = this.marks;
    if (!found.length) return;
    const next = (found.indexOf(selected) + 1) % found.length;
    this.status.value = `${number(next + 1)} of ${number(found.length)}: ${this.timeline.attempts.task[found[next]]}`;
    this.show(found[next]);
  }

  followPointer() {
    const {canvas} = this;
    let grip = null;
    canvas.onpointerdown = event => {
      canvas.setPointerCapture(event.pointerId);
      grip = event;
      this.describe(event);
    };
    canvas.onlostpointercapture = () => { grip = null; };
    canvas.onpointerleave = () => this.tip.hide();
    canvas.onpointermove = event => {
      if (!grip) return this.describe(event);
      this.change(scene => scene.pan(event.clientX - grip.clientX, event.clientY - grip.clientY));
      grip = event;
    };
    canvas.ondblclick = event => this.change(scene => scene.zoom(ZOOM_STEP, event.offsetX, event.offsetY));
    // A plain turn of the wheel is left to scroll the page.
    canvas.addEventListener("wheel", event => {
      if (event.ctrlKey || event.metaKey) {
        this.change(scene => scene.zoom(2 ** clamp(-event.deltaY / 100, -0.5, 0.5), event.offsetX, event.offsetY));
      } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        this.change(scene => scene.pan(-event.deltaX, 0));
      } else return;
      event.preventDefault();
    }, {passive: false});
  }

  followKeys() {
    const keys = {
      "+": scene => scene.zoom(ZOOM_STEP), "-": scene => scene.zoom(1 / ZOOM_STEP), "0": scene => scene.reset(),
      ArrowLeft: scene => scene.pan(KEY_PAN, 0), ArrowRight: scene => scene.pan(-KEY_PAN, 0),
      ArrowUp: scene => scene.pan(0, KEY_PAN), ArrowDown: scene => scene.pan(0, -KEY_PAN),
    };
    this.canvas.onkeydown = event => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      this.change(keys[event.key]);
    };
  }

  describe(event) {
    const {v, attempt} = this.scene.at(event.offsetX, event.offsetY);
    if (v < 0) return this.tip.hide();
    const vm = this.timeline.vms[v];
    if (attempt < 0) return this.tip.show(event, vm.id, vmFacts(vm));
    this.tip.show(event, this.timeline.attempts.task[attempt], attemptFacts(this.timeline, attempt));
  }
}

function vmFacts(vm) {
  return [
    ["Pool", vm.pool], ["Type", `${typeName(vm)}, ${counted(vm.cpus, "core")}`],
    ["Requested", duration(vm.requested)], ["Boot", duration(vm.ready - vm.requested)], ["Released", duration(vm.released)],
    ["Attempts", number(vm.count)], ["Cores busy", percent(vm.busy, lifetime(vm) * vm.cpus)], ["Cost", money(vm.cost)],
  ];
}

function attemptFacts({attempts, jobs, kinds, vms}, i) {
  const vm = vms[attempts.vm[i]];
  return [
    ["Job", jobs[attempts.job[i]].name], ["Kind", kinds[attempts.kind[i]]], ["Outcome", attempts.outcome[i]],
    ["Start", duration(attempts.start[i])], ["Ran for", duration(attempts.end[i] - attempts.start[i])],
    ["Cores", number(attempts.cpus[i])], ["VM", `${vm.id} · ${vm.pool} · ${typeName(vm)}`],
  ];
}

