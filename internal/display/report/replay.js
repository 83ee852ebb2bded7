// The page of a replay of overbooking.

const STRATEGIES = {
  none: ["series-9", "No overbooking"],
  fixed: ["series-1", "The best fixed ratio within the risk, chosen with hindsight"],
  paper: ["series-3", "Tomás and Tordsson's algorithms, which guard only the cluster's total"],
  forecast: ["accent", "Spillway's default: each host's forecast peak"],
};

const share = (part, digits = 2) => part.toLocaleString("en", {style: "percent", maximumFractionDigits: digits});
const whole = n => number(Math.round(n));

function showFigures({strategies: {none, fixed, forecast}, risk, hosts}) {
  const gain = forecast.vms / fixed.vms - 1 || 0, within = forecast.overload <= risk;
  byId("figures").append(
    figure("VMs on a host", whole(forecast.vms / hosts), `by forecast, and ${whole(none.vms / hosts)} without overbooking`),
    figure("Against the best fixed ratio", (gain > 0 ? "+" : "") + share(gain, 0), `which is ${fixed.ratio}, with ${whole(fixed.vms / hosts)} VMs on a host`),
    figure("Overload", share(forecast.overload), verdict(within, `${within ? "within" : "over"} the risk of ${share(risk, 3)}`)),
    figure("Mean CPU", share(forecast.mean_cpu, 0), `${share(none.mean_cpu, 0)} without overbooking`));
}

function showStrategies({strategies, risk}) {
  byId("strategies").append(table(["Strategy", "Rule", "#VMs hosted", "#Mean CPU", "#Overload"], Object.entries(STRATEGIES).map(([name, [, rule]]) => {
    const {vms, mean_cpu, overload} = strategies[name];
    return [name, rule, whole(vms), share(mean_cpu, 0), verdict(overload <= risk, share(overload))];
  })));
}

function drawStrategies(id, moments, names, value, plot) {
  drawLines(byId(id), {
    steps: moments.none.map(({at}, i) => ({time: at, values: names.map(name => value(moments[name][i]))})),
    lines: names.map(name => [STRATEGIES[name][0], name]), ...plot,
  });
}

function showCharts({moments, strategies, risk}) {
  const all = Object.keys(STRATEGIES);
  drawStrategies("vms", moments, all, m => m.vms, {format: whole, grain: 1});
  drawStrategies("load", moments, all, m => m.cpu, {format: part => share(part, 0), grain: 0.01});
  const near = all.filter(name => name !== "paper" || strategies.paper.overload <= 3 * risk);
  drawStrategies("overload", moments, near, m => m.overload_so_far, {
    format: part => share(part, 3), grain: risk / 5, limit: {at: risk, label: `risk ${share(risk, 3)}`},
  });
  if (near.length < all.length) byId("overload").lastChild.before(el("p", "chart-legend", `paper reaches ${share(strategies.paper.overload, 0)}, and is left out.`));
}

function showSetup(r) {
  byId("setup").append(
    el("p", "", `${number(r.arrivals)} VMs of 4 cores asked for a place on ${counted(r.hosts, "host")} of 32 cores, with seed ${r.seed}. ` +
      `Each followed one of the file's ${number(r.series)} series, sampled every ${duration(r.step_s)}, and stayed ${duration(r.lifetime_s)} on average. ` +
      `With none refused there would have been ${whole(r.offered_vms)} at a time. No host booked more than ${r.ceiling} times its cores.`),
    el("p", "", "Every VM arrived as a stranger, with no history or application. The admission code saw each sample only afterwards, and moved or stopped no VM."));
}

const result = await openPage();
showFigures(result);
showStrategies(result);
showCharts(result);
showSetup(result);
