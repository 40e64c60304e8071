// <kizami-exercise> and <kizami-experiment>: code that the reader edits and runs in the page.
import { createButton, createElement } from "../dom";
import type { FigureDescription, SceneDescription } from "../scene";
import type { Editor } from "./editor";
import { KizamiFigure } from "./figure";
import { python } from "./python";
import { KizamiScene } from "./scene";

interface RunResult {
  printed: string;
  passed?: boolean;
  message?: string;
  figure?: FigureDescription;
  scene?: SceneDescription;
}

abstract class RunnableCell extends HTMLElement {
  protected editor?: Editor;
  protected initialCode = "";
  protected output = createElement("div", { class: "kz-output" });
  protected verdict = createElement("pre", { class: "kz-verdict", role: "status" });
  protected toolbar = createElement("div", { class: "kz-buttons" });
  protected runButtons = [createButton("Run", () => this.runCode(""), { "data-icon": "play" })];
  protected stopButton = createButton("Stop", () => python.restart(), { disabled: "" });
  protected resetButton = createButton("Start again", () => this.resetCode(), {
    title: "Restore the original code. Undo in the editor restores yours.",
  });
  /** The figure number of the saved output, which a new scene keeps. */
  protected figureLabel?: string;

  get code() {
    return this.editor?.code ?? this.initialCode;
  }

  set code(code: string) {
    this.openEditor().code = code;
  }

  /** Return the element that holds the editor, which is called for once. */
  protected abstract createEditorParent(): HTMLElement;

  protected openEditor() {
    return (this.editor ??= window.createKizamiEditor(this.createEditorParent(), {
      code: this.loadCode() ?? this.initialCode,
      onChange: (code) => this.handleChange(code),
      onSubmit: () => this.runButtons.at(-1)?.click(),
    }));
  }

  protected loadCode() {
    return this.useStorage((storage, key) => storage.getItem(key));
  }

  protected resetCode() {
    this.code = this.initialCode;
    if (this.dataset.state === "running") return;
    this.output.replaceChildren();
    this.setState("idle", "");
  }

  private handleChange(code: string) {
    // A verdict applies only to the code that was checked.
    if (this.dataset.state === "passed") this.setState("idle", "");
    this.useStorage((storage, key) =>
      code === this.initialCode ? storage.removeItem(key) : storage.setItem(key, code),
    );
  }

  private useStorage<T>(action: (storage: Storage, key: string) => T): T | undefined {
    try {
      const key = `kizami:${location.pathname.replace(/index\.html$/, "")}#${this.id}`;
      return action(localStorage, key);
    } catch {
      this.verdict.textContent = "This browser will not store your code: copy it before you leave.";
    }
  }

  protected async runCode(check: string) {
    const name = `${this.id}-figure`;
    this.setState("running", python.state?.status === "ready" ? "Running…" : "Loading Python…");
    this.output.querySelector("kizami-figure")?.remove();
    const code = this.code;
    const result = await python.sendRequest<RunResult>({ name, code, check });
    this.output.replaceChildren();
    if ("error" in result) return this.setState("idle", result.error);
    const { printed, passed, message, figure, scene } = result;
    if (printed) this.output.append(createElement("pre", { tabindex: 0 }, printed));
    if (figure)
      this.output.appendChild(Object.assign(new KizamiFigure(), { id: name })).showFigure(figure);
    if (scene)
      this.output.appendChild(new KizamiScene()).showScene({ ...scene, label: this.figureLabel });
    if (passed && code !== this.code)
      return this.setState("idle", "The code changed during the check. Check it again.");
    const state = passed === undefined ? "idle" : passed ? "passed" : "failed";
    const fallback = this.output.hasChildNodes() ? "" : "It ran, and printed nothing.";
    this.setState(state, message ?? (scene ? "Computed in your browser." : fallback));
  }

  protected setState(state: string, message: string) {
    const hadFocus = this.toolbar.contains(document.activeElement);
    this.dataset.state = state;
    this.verdict.textContent = message;
    for (const button of this.runButtons) button.disabled = state === "running";
    // A reader's own figure runs their code on each input, which can loop for ever too.
    this.stopButton.disabled = state !== "running" && !this.output.querySelector("kizami-figure");
    if (hadFocus) (state === "running" ? this.stopButton : this.runButtons.at(-1))?.focus();
  }
}

export class KizamiExercise extends RunnableCell {
  connectedCallback() {
    const check = this.dataset.check;
    this.initialCode = this.querySelector("pre")?.textContent ?? "";
    if (check) this.runButtons.push(createButton("Check", () => this.runCode(check)));
    this.toolbar.append(...this.runButtons, this.stopButton, this.resetButton);
    this.replaceChildren(this.toolbar, this.verdict, this.output);
    this.dataset.state = "idle";
    this.openEditor();
  }

  protected createEditorParent() {
    return this.insertBefore(createElement("div", { class: "kz-editor" }), this.toolbar);
  }
}

/** Holds a highlighted listing, which Edit replaces with an editor, and a saved output. */
export class KizamiExperiment extends RunnableCell {
  private savedOutput = "";
  private editButton = createButton("Edit", () => this.openEditor().focus());

  connectedCallback() {
    const output = this.querySelector("template");
    this.savedOutput = output?.innerHTML ?? "";
    this.initialCode = this.dataset.code ?? "";
    this.figureLabel = this.dataset.label;
    this.toolbar.append(...this.runButtons, this.editButton, this.stopButton);
    this.append(this.toolbar, this.verdict, this.output);
    this.output.innerHTML = this.savedOutput;
    this.dataset.state = "idle";
    if (this.loadCode()) this.openEditor();
  }

  protected createEditorParent() {
    this.editButton.replaceWith(this.resetButton);
    this.querySelector(".cell")?.remove();
    return this.insertBefore(createElement("div", { class: "kz-editor" }), this.toolbar);
  }

  protected resetCode() {
    super.resetCode();
    this.output.innerHTML = this.savedOutput;
  }
}
