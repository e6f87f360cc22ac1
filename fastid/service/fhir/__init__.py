"""FHIR R4 in JSON: reading, finding, matching, cross-referencing and feeding Patients."""
