import { podsOf } from "../../cluster/placement.js";
import { LIFECYCLES } from "../../engine/lifecycle.js";

/** The pods of `--pin` and their logs go into every snapshot. */
LIFECYCLES.push({
  concerns: ({ data }) => data.pinned !== undefined,
  begin({ cluster, evidence }) {
    for (const workload of cluster.journal.data.pinned ?? []) {
      evidence.add((gatherer) =>
        gatherer.attempt(`the pods of ${workload.deployment}`, async () =>
          gatherer.gatherPods((await podsOf(cluster, workload)) ?? []),
        ),
      );
    }
  },
});
