// Where things are on the Gantt chart, in CSS pixels.

const AXIS = 26, POOL_HEADING = 24, TALLEST_LANE = 22, TALLEST_PLOT = 560, SHORTEST_SPAN = 0.02;
const VM_GAP = 0.35; // in lanes

// A Scene is a window on a timeline. It zooms like a map, until lanes reach their full height.
class Scene {
  constructor(timeline) {
    this.timeline = timeline;
    this.horizon = horizonOf(timeline);
    this.places = []; // by VM, the lanes and headings above it
    this.pools = []; // those with VMs
    this.lanes = 0;
    timeline.vms.forEach((vm, v) => {
      if (vm.pool_index !== timeline.vms[v - 1]?.pool_index) this.pools.push({...timeline.pools[vm.pool_index], first: v, vms: 0});
      this.pools.at(-1).vms++;
      this.places.push({lanes: this.lanes, headings: this.pools.length});
      this.lanes += vm.lanes + VM_GAP;
    });
    this.fittingLane = Math.min(TALLEST_LANE, TALLEST_PLOT / this.lanes);
    this.reset();
    this.height = Math.ceil(AXIS + this.extent);
  }

  reset() { Object.assign(this, {start: 0, span: this.horizon, scroll: 0}); }

  resize(width) { Object.assign(this, {width, left: Math.min(150, Math.round(width / 5))}); }

  get lane() { return Math.min(TALLEST_LANE, this.fittingLane * this.horizon / this.span); }
  get extent() { return this.pools.length * POOL_HEADING + this.lanes * this.lane; }
  get scale() { return (this.width - this.left) / this.span; }

  x(time) { return this.left + (time - this.start) * this.scale; }
  time(x) { return this.start + (x - this.left) / this.scale; }
  top(v) { return AXIS - this.scroll + this.places[v].headings * POOL_HEADING + this.places[v].lanes * this.lane; }
  bottom(v) { return this.top(v) + this.timeline.vms[v].lanes * this.lane; }

  // box returns the x, y, width and height of an attempt.
  box(i) {
    const {start, end, vm, lane, cpus} = this.timeline.attempts;
    return [this.x(start[i]), this.top(vm[i]) + lane[i] * this.lane, (end[i] - start[i]) * this.scale, cpus[i] * this.lane];
  }

  visibleVMs() { return [...this.places.keys()].filter(v => this.bottom(v) > AXIS && this.top(v) < this.height); }

  pan(dx, dy) {
    this.start = clamp(this.start - dx / this.scale, 0, this.horizon - this.span);
    this.scroll = clamp(this.scroll - dy, 0, this.extent - (this.height - AXIS));
  }

  // zoom magnifies, and keeps what is at x and y there.
  zoom(factor, x = (this.left + this.width) / 2, y = this.height / 2) {
    const time = this.time(x), v = Math.max(0, this.places.findLastIndex((_, v) => this.top(v) <= y));
    const top = () => this.places.length ? this.top(v) : y, lanes = (y - top()) / this.lane;
    this.span = clamp(this.span / factor, Math.min(SHORTEST_SPAN, this.horizon), this.horizon);
    this.pan(x - this.x(time), y - top() - lanes * this.lane);
  }

  // centre brings an attempt to the middle, large enough to see.
  centre(i) {
    const {start, end} = this.timeline.attempts;
    this.zoom(this.span / Math.min(8 * (end[i] - start[i]), this.horizon * this.fittingLane / 6));
    const [x, y, width, height] = this.box(i);
    this.pan((this.left + this.width - width) / 2 - x, (AXIS + this.height - height) / 2 - y);
  }

  // at returns the VM at a point and the attempt there, either of which may be -1.
  at(x, y) {
    const v = y < AXIS ? -1 : this.places.findIndex((_, v) => this.top(v) <= y && y < this.bottom(v));
    if (v < 0 || x < this.left) return {v, attempt: -1};
    const {first, count} = this.timeline.vms[v], {start, end, lane, cpus} = this.timeline.attempts;
    const time = this.time(x), pointed = (y - this.top(v)) / this.lane;
    let attempt = -1, nearest = 2 / this.scale;
    for (let i = first; i < first + count; i++) {
      const distance = Math.max(start[i] - time, time - end[i]);
      if (distance < nearest && lane[i] <= pointed && pointed < lane[i] + cpus[i]) [attempt, nearest] = [i, distance];
    }
    return {v, attempt};
  }
}

