export { schemaFault, validate } from "../../platform/validate.ts";
