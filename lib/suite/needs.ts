import type { Scenario } from "../config/scenario.js";
import type { Needs } from "../engine/preflight.js";
import { rehearse } from "../engine/rehearsal.js";
import { loadDrill } from "./load.js";

export function builtInNeeds<Found>({ name }: Scenario, needs: Pick<Needs<Found>, "harm" | "survey">): Needs<Found> {
  return {
    ...needs,
    suite: name,
    async commands(found, preflight) {
      const { body } = await loadDrill({ suite: name });
      // Without the lock and its release.
      return (await rehearse(body, preflight, { ...(await needs.survey(preflight)), found })).slice(1, -1);
    },
  };
}
