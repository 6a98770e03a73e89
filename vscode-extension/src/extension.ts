/** Entry point: connects the server, the status bar and the commands. */
import * as vscode from "vscode";

import { registerCommands } from "./commands";
import { isServed } from "./documents";
import { FirstRun } from "./firstRun";
import { showHeat } from "./heat";
import { adoptPlainText } from "./languages";
import { hideLocations } from "./locations";
import { PythonEnvironment } from "./pythonEnvironment";
import { provideReferences } from "./reference";
import { Server } from "./server";
import { StatusBar } from "./statusBar";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const output = vscode.window.createOutputChannel("Warplens", { log: true });
  const statusBar = new StatusBar();
  const python = new PythonEnvironment(output);
  const firstRun = new FirstRun(context, output);
  const server = new Server(output, statusBar, python, firstRun);
  running = server;
  registerCommands(context, server, firstRun, python);

  // Any plain-text file activates the extension, since that is how an unclaimed .mlir or .source file opens.
  // So does any Python file. The server therefore waits for the first document with IR or a kernel.
  const startFor = (document: vscode.TextDocument) => {
    if (isServed(document)) server.start();
  };

  context.subscriptions.push(
    output,
    statusBar,
    python,
    adoptPlainText(),
    hideLocations(),
    showHeat(server),
    provideReferences(),
    python.onDidChange(() => {
      server.relocate();
    }),
    vscode.workspace.onDidOpenTextDocument(startFor),
    vscode.workspace.onDidSaveTextDocument(startFor),
    vscode.workspace.onDidGrantWorkspaceTrust(() => {
      server.sendSettings();
    }),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("warplens.serverPath")) server.relocate();
      if (change.affectsConfiguration("warplens")) server.sendSettings();
    }),
    vscode.commands.registerCommand("warplens.showOutput", () => {
      output.show(true);
    }),
  );
  vscode.workspace.textDocuments.forEach(startFor);
}

export function deactivate(): Promise<void> | undefined {
  return running?.stop();
}
