// What the undisturbed runs show of the controller's watches.
import { commonTo } from "../compare/naming.js";
import { asksToWatch } from "../proxy/request.js";
import { changesIn } from "../recording.js";
import type { Learned } from "./perturbation.js";

/** The watched resources that change in this step of every run, in a way that matters. */
export function changingIn(step: number, { reference }: Learned): string[] {
  const changed = commonTo(
    reference.runs.map((run) =>
      changesIn(run, step).flatMap((change) => (reference.scope.matters(change) ? change.resource : [])),
    ),
  );
  return reference
    .always("delivered", step)
    .filter((resource) => changed.has(resource))
    .sort();
}

/** For a controller of which no watch can be perturbed. */
export function whyNoWatch({ reference: { runs } }: Learned): string {
  const requests = runs.flatMap((run) => run.requests);
  if (requests.some(({ verb, query }) => verb === "connect" && asksToWatch(query)))
    return "it watches over WebSocket, which the proxy passes through unread";
  return requests.some(({ verb }) => verb === "watch")
    ? "the workload changes nothing that it watches"
    : "it watches nothing, and so has no cache that could be wrong";
}
