import { hasOutage } from "../../cluster/outage.js";
import { awaitPods, podsOf } from "../../cluster/placement.js";
import { inTime } from "../../engine/cluster.js";
import { LIFECYCLES } from "../../engine/lifecycle.js";
import { titleOfPinned } from "./placement.js";
import { recordOf } from "./pods.js";

/** The pods of `--pin` and their logs go into every snapshot. The last waits for them, unless an outage has. */
LIFECYCLES.push({
  keep: ({ pinned }) => pinned && { pinned },
  concerns: ({ data }) => data.pinned !== undefined,
  begin({ cluster, evidence }) {
    for (const workload of cluster.journal.data.pinned ?? []) {
      evidence.add(async (gatherer, stage) => {
        if (stage === "after" && !hasOutage(cluster.journal)) {
          const ready = await inTime(
            cluster,
            awaitPods(cluster, workload, workload.replicas, () => true),
          );
          (evidence.observed.pinned ??= []).push({
            name: titleOfPinned(workload),
            kind: workload.kind,
            pods: (await podsOf(cluster, workload))?.map(recordOf),
            user: workload.user,
            watched: [],
            ready,
          });
        }
        await gatherer.attempt(`the pods of ${workload.deployment}`, async () =>
          gatherer.gatherPods((await podsOf(cluster, workload)) ?? []),
        );
      });
    }
  },
});
