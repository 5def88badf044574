apiVersion: v2
name: objects
description: Renders the objects given in its values, and a ConfigMap of all other values
version: 1.0.0
