// For NODE_OPTIONS=--import: a runner whose clock is TEST_CLOCK_AHEAD_MS ahead of the cluster's.
const aheadMs = Number(process.env.TEST_CLOCK_AHEAD_MS);
const realNow = Date.now;
Date.now = () => realNow() + aheadMs;
globalThis.Date = new Proxy(Date, {
  construct: (real, args, target) => Reflect.construct(real, args.length > 0 ? args : [real.now()], target),
});
