import { useEffect } from "preact/hooks";
import type { Thinking } from "../../src/protocol/settings.ts";
import { act, call, useQuery } from "../bridge.ts";
import { Icon } from "../controls/icon.tsx";
import { Menu } from "../controls/menu.tsx";
import { Popover } from "../controls/popover.tsx";
import { capitalised } from "../format.ts";
import { openSetup } from "../setup/navigation.ts";
import { shownProfile, update, usePanel } from "../store.ts";

const LEVELS: Thinking[] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

const face = (text: string) => (
  <>
    <span class="ellipsis">{text}</span>
    <Icon name="chevron-down" />
  </>
);

export function ProfilePicker() {
  const name = usePanel(shownProfile);
  return (
    <Popover class="picker profile" label={`Profile: ${name}`} face={face(capitalised(name))}>
      {(close) => <ProfileMenu chosen={name} close={close} />}
    </Popover>
  );
}

function ProfileMenu({ chosen, close }: { chosen: string; close(): void }) {
  const profiles = usePanel(({ setup }) => setup?.profiles) ?? [];
  // Profile files may have been added since the list was sent.
  useEffect(() => void call("setup", {}), []);
  const options = profiles.map(({ name, description }) => ({
    label: capitalised(name),
    detail: description,
    checked: name === chosen,
    choose: () => update({ profile: name }),
  }));
  return <Menu label="Profiles" options={options} close={close} roomy />;
}

export function ModelPicker() {
  const chosen = usePanel(({ setup }) => setup?.model);
  const fixed = usePanel((state) => state.setup?.profiles.find(({ name }) => name === shownProfile(state))?.model);
  const model = fixed ?? chosen;
  const name = model?.slice(model.lastIndexOf("/") + 1) ?? "No model";
  return (
    <Popover class="picker" label={`Model: ${model ?? name}`} face={face(name)}>
      {(close) => <ModelMenu chosen={chosen} fixed={fixed} close={close} />}
    </Popover>
  );
}

function ModelMenu({ chosen, fixed, close }: { chosen?: string; fixed?: string; close(): void }) {
  const { value, error } = useQuery("models", {});
  const options = (value?.models ?? [])
    .map(({ ref, name, provider }) => ({
      label: name,
      detail: provider,
      checked: ref === chosen,
      choose: () => act("setModel", { ref }),
    }))
    .sort((a, b) => Number(b.checked) - Number(a.checked));
  const more = { label: "Add a provider or server…", icon: "add", choose: () => openSetup() };
  const notes = [
    ...(fixed ? [`This profile always uses ${fixed}.`] : []),
    ...(value?.problems ?? [error ?? "Looking for models…"]),
  ];
  return (
    <Menu label="Models" filter="Search models" options={options} pinned={[more]} close={close}>
      {notes.map((note) => (
        <p key={note} class="muted small menu-note clamped">
          {note}
        </p>
      ))}
    </Menu>
  );
}

export function ThinkingPicker() {
  const chosen = usePanel((state) => state.thinking);
  const options = [undefined, ...LEVELS].map((thinking) => ({
    label: thinking === "xhigh" ? "Extra high" : capitalised(thinking ?? "default"),
    checked: thinking === chosen,
    choose: () => update({ thinking }),
  }));
  const icon = <Icon name={chosen && chosen !== "off" ? "lightbulb-sparkle" : "lightbulb"} />;
  return (
    <Popover class="icon-button" label={`Thinking level: ${chosen ?? "default"}`} face={icon}>
      {(close) => <Menu label="Thinking levels" options={options} close={close} />}
    </Popover>
  );
}
