import { createObjectSchema, nonEmptyStringSchema, optionalField } from '../lib/schema-fields.ts';
import { createPortSchema } from './values.ts';

export const DEFAULT_DASHBOARD_ADDRESS = { host: '127.0.0.1', port: 0 };

export const dashboardSchema = createObjectSchema({
  port: optionalField(
    createPortSchema(0),
    'Port to listen on. With 0, a free port is chosen and then reused.',
    DEFAULT_DASHBOARD_ADDRESS.port,
  ),
  host: optionalField(
    nonEmptyStringSchema,
    'Address to listen on. Traffic is not encrypted.',
    DEFAULT_DASHBOARD_ADDRESS.host,
  ),
});
