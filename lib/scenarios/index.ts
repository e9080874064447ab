// The one list of scenarios. The first is the default suite, and `all` runs them in this order.
export * from "./quorum-restore/index.js";
export * from "./etcd-member-loss/index.js";
export * from "./csr-race/index.js";
export * from "./late-node/index.js";
export * from "./isolated-master/index.js";
export * from "./random-faults/index.js";
