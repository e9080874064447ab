// What Mocha is given in place of the user's file, which it could not load by itself.
import { readAssignment } from "../engine/assignment.js";
import { loadOwnSuite } from "./compile.js";

await loadOwnSuite(readAssignment()?.config.suiteFile ?? "");
