// Paints a Scene. Bars are written straight into pixels, which is many times faster than a canvas
// call for each of a million. Text and lines go on top.

const MARKS = {failed: "✕ ", lost: "↯ ", canceled: "– "};
const LABEL_HEIGHT = 13, LABEL_WIDTH = 44;

class Painter {
  constructor(canvas, scene) {
    Object.assign(this, {canvas, scene, timeline: scene.timeline, pen: canvas.getContext("2d")});
    this.mishaps = [];
    this.timeline.attempts.outcome.forEach((outcome, i) => outcome in MARKS && this.mishaps.push(i));
  }

  // restyle takes the canvas's size and colours anew.
  restyle() {
    const {canvas, scene} = this;
    this.style = getComputedStyle(canvas);
    this.ratio = matchMedia("print").matches ? 3 : devicePixelRatio;
    scene.resize(Math.max(200, canvas.clientWidth));
    canvas.width = Math.round(scene.width * this.ratio);
    canvas.height = Math.round(scene.height * this.ratio);
    this.bars = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    this.image = this.bars.createImageData(canvas.width, canvas.height);
    this.pixels = new Uint32Array(this.image.data.buffer);
  }

  colour(name) { return this.style.getPropertyValue(`--${name}`).trim(); }

  pixel(name) {
    const rgb = parseInt(this.colour(name).slice(1), 16);
    return new Uint32Array(Uint8Array.of(rgb >> 16, rgb >> 8, rgb, 255).buffer)[0];
  }

  // paint takes the search's matches as a flag for each attempt, or null.
  paint({matches, found, selected, critical}) {
    const {pen, scene} = this, vms = scene.visibleVMs();
    const ticks = timeTicks(scene.start, scene.start + scene.span, (scene.width - scene.left) / 110);
    this.pixels.fill(this.pixel("paper"));
    const rule = this.pixel("rule");
    for (const [time] of ticks) this.fill(scene.x(time), AXIS, 0, scene.height, rule);
    this.paintVMs(vms);
    const roomy = this.paintAttempts(vms, matches);
    this.paintMishaps(matches);
    this.paintMatches(found);
    // Chromium prints an image that is drawn on a canvas, but not pixels that are put there.
    this.bars.putImageData(this.image, 0, 0);
    pen.resetTransform();
    pen.drawImage(this.bars.canvas, 0, 0);
    pen.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    pen.textBaseline = "middle";
    pen.font = `11px ${this.style.fontFamily}`;
    this.within(scene.left, AXIS, () => {
      if (critical && !matches) this.paintCriticalPath();
      this.labelAttempts(roomy);
      if (selected >= 0) this.outline(selected);
    });
    this.within(scene.left, 0, () => this.paintDeadlines());
    this.within(0, AXIS, () => this.labelRows(vms));
    this.labelAxis(ticks);
  }

  // fill paints at least one pixel, and leaves a seam around a bar that is large enough for one.
  fill(x, y, width, height, pixel, seam = 0) {
    const {ratio, pixels, scene} = this, stride = this.image.width;
    let x0 = Math.round(x * ratio), x1 = Math.round((x + width) * ratio);
    let y0 = Math.round(y * ratio), y1 = Math.round((y + height) * ratio);
    x1 = Math.min(stride, Math.max(x0 + 1, width >= 4 ? x1 - seam : x1));
    y1 = Math.min(this.image.height, Math.max(y0 + 1, height >= 4 ? y1 - seam : y1));
    x0 = Math.max(x0, Math.round(scene.left * ratio));
    y0 = Math.max(y0, Math.round(AXIS * ratio));
    for (let row = y0; row < y1; row++) {
      for (let at = row * stride + x0, end = row * stride + x1; at < end; at++) pixels[at] = pixel;
    }
  }

  paintVMs(vms) {
    const {scene} = this, idle = this.pixel("idle"), boot = this.pixel("boot");
    for (const v of vms) {
      const vm = this.timeline.vms[v], x = scene.x(vm.requested), y = scene.top(v), height = vm.lanes * scene.lane;
      this.fill(x, y, lifetime(vm) * scene.scale, height, idle, 1);
      if (vm.ready > vm.requested) this.fill(x, y, (vm.ready - vm.requested) * scene.scale, height, boot, 1);
    }
  }

  // paintAttempts returns those that have room for a label.
  paintAttempts(vms, matches) {
    const {start, end, lane, cpus, kind} = this.timeline.attempts, {scene} = this;
    const {left, scale, lane: laneHeight, start: from} = scene, to = from + scene.span, roomy = [];
    const colours = Array.from({length: SERIES}, (_, n) => this.pixel(series(n))), dimmed = this.pixel("dimmed");
    for (const v of vms) {
      const {first, count} = this.timeline.vms[v], top = scene.top(v);
      for (let i = first; i < first + count && start[i] <= to; i++) {
        if (end[i] < from) continue;
        const width = (end[i] - start[i]) * scale, height = cpus[i] * laneHeight, faint = matches && !matches[i];
        this.fill(left + (start[i] - from) * scale, top + lane[i] * laneHeight, width, height, faint ? dimmed : colours[kind[i] % SERIES], 1);
        if (!faint && width >= LABEL_WIDTH && height >= LABEL_HEIGHT) roomy.push(i);
      }
    }
    return roomy;
  }

  // Mishaps and matches come last, so that they show among bars that share a pixel.
  paintMishaps(matches) {
    const pixels = Object.fromEntries(Object.keys(MARKS).map(outcome => [outcome, this.pixel(outcome)]));
    for (const i of this.mishaps) {
      if (!matches || matches[i]) this.fill(...this.scene.box(i), pixels[this.timeline.attempts.outcome[i]], 1);
    }
  }

  paintMatches(found) {
    const pixel = this.pixel("accent"), least = found.length > 1000 ? 1 : 4;
    for (const i of found) {
      const [x, y, width, height] = this.scene.box(i);
      if (width < least || height < least) this.fill(x, y, Math.max(least, width), Math.max(least, height), pixel);
    }
  }

  within(left, top, paint) {
    const {pen, scene} = this;
    pen.save();
    pen.beginPath();
    pen.rect(left, top, scene.width, scene.height);
    pen.clip();
    paint();
    pen.restore();
  }

  // text writes as much as fits a width.
  text(text, x, y, colour, width = Infinity) {
    const {pen} = this;
    text = text.slice(0, 120);
    for (let over; text.length > 1 && (over = pen.measureText(text).width / width) > 1;) {
      text = `${text.slice(0, Math.max(0, Math.min(text.length - 2, text.length / over)))}…`;
    }
    pen.fillStyle = colour;
    pen.fillText(text, x, y);
  }

  labelAttempts(roomy) {
    const {task, outcome} = this.timeline.attempts, paper = this.colour("paper");
    for (const i of roomy) {
      const [x, y, width, height] = this.scene.box(i), from = Math.max(x, this.scene.left) + 4, mark = MARKS[outcome[i]];
      if (y + height < AXIS || y > this.scene.height) continue;
      this.text((mark ?? "") + task[i], from, y + height / 2, mark ? paper : "#10151d", Math.max(1, x + width - from - 4));
    }
  }

  // paintCriticalPath outlines its steps and joins them. It skips those that add nothing to the picture.
  paintCriticalPath() {
    const {pen, scene} = this, bars = new Path2D(), joins = new Path2D();
    let lastX = -Infinity, lastY;
    for (const {attempt} of this.timeline.critical) {
      const [x, y, width, height] = scene.box(attempt);
      if (x + width < lastX + 2) continue;
      if (x + width >= scene.left) {
        bars.rect(x, y, width, height);
        joins.moveTo(Math.max(lastX, -1e5), lastY);
        if (lastY !== undefined) joins.lineTo(x, y + height / 2);
      }
      [lastX, lastY] = [x + width, y + height / 2];
      if (x > scene.width) break;
    }
    pen.strokeStyle = this.colour("ink");
    pen.lineWidth = 1.5;
    pen.stroke(bars);
    pen.lineWidth = 1;
    pen.globalAlpha = 0.5;
    pen.stroke(joins);
    pen.globalAlpha = 1;
  }

  outline(i) {
    const {pen} = this, [x, y, width, height] = this.scene.box(i);
    for (const [colour, lineWidth] of [["paper", 5], ["accent", 2.5]]) {
      Object.assign(pen, {strokeStyle: this.colour(colour), lineWidth});
      pen.strokeRect(x - 2, y - 2, width + 3, height + 3);
    }
  }

  paintDeadlines() {
    const {pen, scene} = this, bad = this.colour("bad");
    Object.assign(pen, {strokeStyle: bad, lineWidth: 1, textAlign: "right"});
    pen.setLineDash([4, 3]);
    let taken = -Infinity;
    for (const {at, label} of deadlinesOf(this.timeline)) {
      const x = Math.round(scene.x(at)) + 0.5;
      if (x > scene.width) break;
      pen.beginPath();
      pen.moveTo(x, AXIS);
      pen.lineTo(x, scene.height);
      pen.stroke();
      if (x - pen.measureText(label).width - 10 < taken) continue;
      this.text(label, x - 5, AXIS + POOL_HEADING / 2, bad);
      taken = x;
    }
  }

  // labelRows names the pools, of which the topmost stays in view, and the VMs that there is room for.
  labelRows(vms) {
    const {pen, scene} = this, muted = this.colour("muted"), room = scene.left - 10;
    const headings = scene.pools.map(pool => [pool, Math.max(AXIS, scene.top(pool.first) - POOL_HEADING)]);
    let taken = AXIS + POOL_HEADING - 4;
    for (const v of vms) {
      const vm = this.timeline.vms[v], y = (Math.max(scene.top(v), AXIS) + Math.min(scene.bottom(v), scene.height)) / 2;
      if (y - 6 < taken || y + 5 > scene.height) continue;
      this.text(`${vm.id}  ${typeName(vm)}`, 0, y, muted, room);
      taken = y + (vm.lanes * scene.lane < 10 ? 26 : 7);
    }
    pen.font = `600 12px ${this.style.fontFamily}`;
    for (const [pool, y] of headings) {
      pen.fillStyle = this.colour("paper");
      pen.fillRect(0, y + 2, scene.left, POOL_HEADING - 6);
      this.text(`${pool.name} · ${counted(pool.vms, "VM")}`, 0, y + POOL_HEADING / 2, this.colour("ink"), room);
    }
  }

  labelAxis(ticks) {
    const {pen, scene} = this;
    for (const [time, label] of ticks) {
      const width = pen.measureText(label).width;
      this.text(label, Math.min(scene.x(time) - width / 2, scene.width - width), AXIS / 2, this.colour("muted"));
    }
  }
}

