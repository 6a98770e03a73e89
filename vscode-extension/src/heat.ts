/** Draws each line's share of the time as a bar in the margin, and names each kernel's hottest lines. */
import * as vscode from "vscode";

import { isServed } from "./documents";
import { barOf, hottestOf, LEVELS, levelOf } from "./heatBars";
import type { Heat, HeatLine } from "./protocol";
import type { Server } from "./server";

// It is faint and never red, so that nobody takes it for an error.
const RULER = "#ec7a1c66";

export function showHeat(server: Server): vscode.Disposable {
  const bars = [true, false].flatMap((estimated) =>
    LEVELS.map((_, level) => ({
      holds: (line: HeatLine) => line.estimated === estimated && levelOf(line.share) === level,
      type: vscode.window.createTextEditorDecorationType({
        gutterIconPath: vscode.Uri.parse(`data:image/svg+xml;base64,${Buffer.from(barOf(level, estimated)).toString("base64")}`),
        gutterIconSize: "contain",
        ...(level > 1 ? { overviewRulerColor: RULER, overviewRulerLane: vscode.OverviewRulerLane.Left } : {}),
      }),
    })),
  );
  const label = vscode.window.createTextEditorDecorationType({
    after: { color: new vscode.ThemeColor("editorCodeLens.foreground"), margin: "0 0 0 2em", fontStyle: "italic" },
  });
  const isOn = () => vscode.workspace.getConfiguration("warplens").get("heat");

  const draw = (editor: vscode.TextEditor, lines: HeatLine[]) => {
    const end = ({ line }: HeatLine) => new vscode.Range(editor.document.lineAt(line).range.end, editor.document.lineAt(line).range.end);
    for (const { holds, type } of bars) editor.setDecorations(type, lines.filter(holds).map(({ line }) => new vscode.Range(line, 0, line, 0)));
    editor.setDecorations(label, hottestOf(lines).map((line) => ({ range: end(line), renderOptions: { after: { contentText: line.text } } })));
  };
  const refresh = async (editor: vscode.TextEditor) => {
    const { document } = editor;
    // An older server doesn't know the request, and one that has stopped has no figures.
    const asked = isOn() && isServed(document) ? server.ask<Heat | null>("warplens/heat", document.uri.toString()) : undefined;
    const heat = await asked?.catch(() => null);
    draw(editor, isOn() && heat?.version === document.version ? heat.lines : []);
  };
  const refreshAll = () => {
    for (const editor of vscode.window.visibleTextEditors) void refresh(editor);
  };

  return vscode.Disposable.from(
    label,
    ...bars.map(({ type }) => type),
    server.onHeatChanged(refreshAll),
    vscode.window.onDidChangeVisibleTextEditors(refreshAll),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("warplens.heat")) refreshAll();
    }),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      for (const editor of vscode.window.visibleTextEditors) {
        if (editor.document === document && contentChanges.length) draw(editor, []);
      }
    }),
  );
}
