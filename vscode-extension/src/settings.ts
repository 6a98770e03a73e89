/** Picks out the settings that the user really set, so that defaults never hide warplens.toml. */
import type { WorkspaceConfiguration } from "vscode";

import manifest from "../package.json";

/** The `warplens` section of the editor's configuration. */
export type Section = Pick<WorkspaceConfiguration, "get" | "inspect">;

const CLIENT_ONLY = new Set(["serverPath", "hideLocations", "heat", "trace.server"]);

/** The flat object that the server gets at start and after each change. */
export function serverSettings(section: Section): Record<string, unknown> {
  const settings: Record<string, unknown> = {};
  for (const [name, declaration] of Object.entries(manifest.contributes.configuration.properties)) {
    const key = name.slice("warplens.".length);
    if (CLIENT_ONLY.has(key)) continue;
    const namesProgram = "scope" in declaration && declaration.scope === "machine";
    const value = namesProgram ? section.inspect(key)?.globalValue : valueIfSet(section, key);
    if (value !== undefined) settings[key] = value;
  }
  return settings;
}

/** `warplens.serverPath`, which only the user's own settings may give. */
export function serverPath(section: Section): string {
  const value = section.inspect("serverPath")?.globalValue;
  return typeof value === "string" ? value.trim() : "";
}

function valueIfSet(section: Section, key: string): unknown {
  const levels = section.inspect(key);
  const isSet = levels?.globalValue !== undefined || levels?.workspaceValue !== undefined;
  // `get` merges an object's keys across levels, as the settings editor shows them.
  return isSet ? section.get(key) : undefined;
}
