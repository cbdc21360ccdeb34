import * as vscode from "vscode";
import { ALL, type Problem } from "./api";
import { isModel, withExtension } from "./files";
import type { Badge, FromDiagram, ToDiagram } from "./messages";
import type { ActiveModel } from "./model";
import { key, qualified, spaced, split } from "./names";
import type { Navigation } from "./navigation";
import { Panel } from "./panel";
import { coalesced } from "./tasks";

const KINDS = { stock: "Stock", flow: "Flow", aux: "Auxiliary" };

function theme(): "light" | "dark" {
  const { Light, HighContrastLight } = vscode.ColorThemeKind;
  return [Light, HighContrastLight].includes(vscode.window.activeColorTheme.kind)
    ? "light"
    : "dark";
}

export class DiagramPanel extends Panel<FromDiagram, ToDiagram> {
  private place = { submodel: "", view: 0 };
  private loop: string[] = [];

  constructor(
    context: vscode.ExtensionContext,
    model: ActiveModel,
    private readonly navigation: Navigation,
  ) {
    super(context, model, "diagram", "Diagram");
    context.subscriptions.push(
      model.onDidSwitch(() => {
        this.place = { submodel: "", view: 0 };
        this.loop = [];
      }),
      vscode.window.onDidChangeActiveColorTheme(() => this.refresh()),
      vscode.window.onDidChangeTextEditorSelection(({ kind }) => {
        // A selection with no kind comes from an edit that the user did not type.
        if (kind) this.followCursor();
      }),
    );
  }

  /** Highlights a loop in the submodel that has most of it. No names clear the highlight. */
  async highlight(names: string[]): Promise<void> {
    const submodels = await this.model.submodels();
    const homes = names.map((name) => split(name, submodels).submodel);
    const share = (home: string) => homes.filter((own) => own === home).length;
    this.loop = names;
    this.goTo(homes.toSorted((a, b) => share(b) - share(a))[0] ?? this.place.submodel);
    this.refresh();
  }

  /** Marks a variable's shape, in whichever submodel that is. */
  async mark(name: string): Promise<void> {
    const submodels = await this.model.submodels().catch(() => undefined);
    if (!submodels) return;
    // A click on a submodel's shape puts the cursor on it, which must not undo entering it.
    if (!submodels.some((own) => key(own) === key(name)))
      this.goTo(split(name, submodels).submodel);
    this.post({ type: "cursor", name });
  }

  async export(): Promise<void> {
    const target = await vscode.window.showSaveDialog({
      title: "Export Diagram",
      defaultUri: withExtension(this.model.required(), "svg"),
      filters: { "SVG or PNG": ["svg", "png"] },
    });
    if (!target) return;
    const file = { filepath: target.fsPath, overwrite: true };
    await this.model.ask("render_diagram", { ...this.request(), theme: "light", ...file });
    vscode.window.setStatusBarMessage(`Exported ${target.fsPath}`, 5000);
  }

  protected async update(): Promise<void> {
    const submodels = await this.model.submodels();
    if (!submodels.includes(this.place.submodel)) this.goTo("");
    const place = this.place;
    const id = JSON.stringify([this.model.uri?.toString(), place]);
    const [{ svg, views }, { issues }] = await Promise.all([
      this.model.ask("render_diagram", { ...this.request(), theme: theme() }),
      this.model.ask("validate_model", { limit: ALL }),
    ]);
    const badges = issues.flatMap((issue) => badgeFor(issue, place.submodel, submodels));
    const { loop } = this;
    this.post({ type: "drawing", id, svg, badges, loop, submodels, views, ...place });
  }

  protected async receive(message: FromDiagram): Promise<void> {
    if (message.type === "clearLoop") return this.highlight([]);
    if (message.type === "show") {
      this.place = { submodel: message.submodel, view: message.view };
      this.refresh();
      return;
    }
    const { name } = message;
    switch (message.type) {
      case "reveal":
        return this.navigation.reveal(name, message.focus);
      case "describe":
        // A shape that is no variable, such as a submodel's, has no card.
        return this.describe(name).catch(() => undefined);
      case "enter": {
        const submodels = await this.model.submodels();
        this.goTo(submodels.find((own) => key(own) === key(name)) ?? this.place.submodel);
        return;
      }
      case "move":
        try {
          // The file must be open for the edit to be shown, saved and undone.
          const { submodel } = this.place;
          const { bare } = split(name, [submodel]);
          await this.navigation.homeOf(submodel, bare);
          await this.model.edit("move_shape", { ...this.request(), ...message.to, name: bare });
        } finally {
          this.refresh();
        }
    }
  }

  private request(): object {
    const { submodel, view } = this.place;
    return { submodel: submodel || undefined, view, store_layout: false };
  }

  private goTo(submodel: string): void {
    if (submodel === this.place.submodel) return;
    this.place = { submodel, view: 0 };
    this.refresh();
  }

  private async describe(name: string): Promise<void> {
    const { variable, inferred_units, issues } = await this.model.ask("explain_variable", {
      name,
      limit: 1,
    });
    const elements = Object.entries(variable.elements ?? {}).map(([at, own]) => `[${at}] ${own}`);
    const whole = variable.kind === "stock" ? variable.initial_value : variable.equation;
    const equation = elements.join("\n") || whole;
    const card = {
      name: spaced(variable.name),
      kind: [KINDS[variable.kind], variable.units || inferred_units].filter(Boolean).join(" · "),
      equation: variable.kind === "stock" ? `INIT ${equation}` : equation,
      doc: variable.doc ?? "",
      problems: issues.map((issue) => `${issue.message}. ${issue.hint}`),
    };
    this.post({ type: "card", shape: name, card });
  }

  private readonly followCursor = coalesced(async () => {
    const editor = vscode.window.activeTextEditor;
    if (!this.isVisible || !editor || !isModel(editor.document)) return;
    const name = await this.navigation.nameAtCursor(editor).catch(() => undefined);
    if (name) await this.mark(name);
  });
}

/** A problem inside another submodel marks that submodel's shape. */
function badgeFor(
  { path, variable, severity }: Problem,
  shown: string,
  submodels: string[],
): Badge[] {
  const { submodel } = split(path, submodels);
  const name =
    submodel === shown
      ? variable && qualified(submodel, variable)
      : severity === "error" && submodel;
  return name ? [{ name, severity }] : [];
}
