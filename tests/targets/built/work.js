function work(count) {
  let sum = 0;
  for (let at = 0; at < count; at++) sum += Math.sqrt(at) % 3;
  return sum;
}

function solve() {
  const rows = [];
  for (let at = 0; at < 20; at++) rows.push({ name: `row ${at}`, value: work(20000 + at) });
  return JSON.parse(JSON.stringify(rows)).sort((left, right) => left.value - right.value);
}

for (let round = 0; ; round++) {
  solve();
  if (round === 20) require("fs").writeSync(1, "ready\n");
}
