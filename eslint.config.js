import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import { readdirSync } from "node:fs";
import tseslint from "typescript-eslint";

const forbid = (...patterns) => ({ "no-restricted-imports": ["error", { patterns }] });
const lab = { regex: "(^|/)lab/", message: "The harness must not be able to tell the lab from a cluster." };

const ENGINE_RULE = "The engine names no scenario, subject or distribution.";
const names = ["scenarios", "subjects", "distributions"].flatMap((folder) =>
  readdirSync(new URL(`lib/${folder}`, import.meta.url), { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => name.replaceAll("-", ".?")),
);
// SSH host keys are pinned too.
const PARTICULAR = `/${[...names.filter((name) => name !== "pinned"), "outage", "survivor"].join("|")}/i`;

export default defineConfig(
  { ignores: ["dist", "artifacts"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    languageOptions: {
      globals: Object.fromEntries(
        ["process", "console", "Buffer", "URL", "setTimeout", "setInterval"].map((name) => [name, "readonly"]),
      ),
    },
  },
  {
    files: ["lib/**/*.ts", "suites/**/*.ts"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  // A scenario adds its fields to the general records by merging interfaces.
  {
    files: ["lib/**/*.ts"],
    rules: { "@typescript-eslint/no-empty-object-type": ["error", { allowInterfaces: "with-single-extends" }] },
  },
  { files: ["lib/**/*.ts"], ignores: ["lib/{cli,explore,lab}/**"], rules: forbid(lab) },
  {
    files: ["lib/engine/**/*.ts"],
    rules: {
      ...forbid(lab, {
        regex: "/(cluster|distributions|providers|subjects|faults|suite|scenarios|diagnosis|hunt|cli)/",
        message: ENGINE_RULE,
      }),
      "no-restricted-syntax": [
        "error",
        ...["Identifier[name=$]", "Literal[value=$]", "TemplateElement[value.raw=$]"].map((selector) => ({
          selector: selector.replace("$", PARTICULAR),
          message: ENGINE_RULE,
        })),
      ],
    },
  },
  {
    files: ["lib/scenarios/*/*.ts"],
    rules: forbid(lab, { regex: "^\\.\\./[^.]", message: "A scenario imports no other, so that each can be removed." }),
  },
  {
    files: ["lib/scenarios/random-faults/{needs,clients,checks,steps}.ts"],
    rules: forbid({
      regex: "^\\.\\./(?!\\.\\./api\\.js$)",
      message: "This suite shows that the public API is enough.",
    }),
  },
  {
    ignores: ["lib/scenarios/random-faults/**"],
    files: ["lib/{checks,diagnosis}/**/*.ts", "lib/scenarios/*/checks.ts", "lib/scenarios/*/checks/*.ts"],
    rules: forbid(lab, { regex: "^node:(fs|net|http|child_process)|/access/", message: "Checks do no I/O." }),
  },
  {
    files: ["suites/**/*.ts"],
    rules: forbid({
      regex: "^\\.(?!\\./lib/index\\.js$)",
      message: "Suites import only the public API, lib/index.ts.",
    }),
  },
);
