/** The LSP connection to one `warplens serve` process. */
import { homedir } from "node:os";

import * as vscode from "vscode";
import { CloseAction, ErrorAction, LanguageClient, TextDocumentSyncKind, type InitializeParams } from "vscode-languageclient/node";

import { PYTHON, SELECTOR } from "./documents";
import type { LensCommands } from "./lenses";
import { asksTheUser, runReferenceCommand, type Reference } from "./reference";
import { serverSettings } from "./settings";

export function currentSettings(): Record<string, unknown> {
  const settings = serverSettings(vscode.workspace.getConfiguration("warplens"));
  if (vscode.workspace.isTrusted) return settings;
  delete settings.bench;
  return { ...settings, restricted: true };
}

export type Commands = Map<string, (...args: string[]) => Promise<void>>;

export class Client extends LanguageClient {
  constructor(command: string, output: vscode.LogOutputChannel, commands: Commands, lenses: LensCommands, onExit: () => void) {
    super(
      "warplens",
      "Warplens",
      // Outside the workspace, so that no relative path can name one of its files.
      { command, args: ["serve"], options: { cwd: homedir(), shell: false } },
      {
        documentSelector: SELECTOR,
        outputChannel: output,
        initializationOptions: currentSettings,
        middleware: {
          provideCodeLenses: async (document, token, next) => (await next(document, token))?.map((lens) => lenses.bind(lens)),
          executeCommand: (name, args, next): unknown => {
            if (name === "warplens.bench" && !vscode.workspace.isTrusted) {
              return vscode.window.showWarningMessage("Warplens runs no kernel in Restricted Mode.");
            }
            if (!asksTheUser(name, args)) return commands.get(name)?.(...(args as string[])) ?? next(name, args);
            const named = (document: vscode.Uri) => this.code2ProtocolConverter.asUri(document);
            return runReferenceCommand(name, args, {
              reference: (document) =>
                this.sendRequest<Reference | null>("warplens/reference", { textDocument: { uri: named(document) } }),
              choose: (document, choice) =>
                this.sendRequest("workspace/executeCommand", { command: name, arguments: [named(document), choice] }),
            });
          },
        },
        initializationFailedHandler: () => false,
        errorHandler: {
          error: () => ({ action: ErrorAction.Continue, handled: true }),
          closed: () => {
            onExit();
            return { action: CloseAction.DoNotRestart, handled: true, message: "The server exited." };
          },
        },
      },
    );
  }

  /** Python gets only these features, so that Warplens is never listed as its formatter or the like. */
  servePython(): void {
    const documentSelector = PYTHON;
    const plain = { id: "python", registerOptions: { documentSelector } };
    const also = <T>(more: T) => ({ id: "python", registerOptions: { documentSelector, ...more } });
    this.getFeature("textDocument/didChange").register(also({ syncKind: TextDocumentSyncKind.Incremental }));
    this.getFeature("textDocument/didOpen").register(plain);
    this.getFeature("textDocument/didSave").register(plain);
    this.getFeature("textDocument/didClose").register(plain);
    this.getFeature("textDocument/hover").register(plain);
    this.getFeature("textDocument/inlayHint").register(plain);
    this.getFeature("textDocument/codeLens").register(plain);
    this.getFeature("textDocument/codeAction").register(also({ codeActionKinds: ["quickfix", "source.fixAll.warplens"], resolveProvider: true }));
  }

  protected override fillInitializeParams(params: InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { warplensPanels: true, warplensHeat: true };
  }

  /** Logs only. The library would raise several pop-ups for one failure; `Server` raises one. */
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}
