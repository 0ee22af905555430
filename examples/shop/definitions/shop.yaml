# shop.customers has no sourcefile, so its contract is inferred. To see it:
#   sluss contract shop.customers

kind: connection
system: shop
type: manual
description: A web shop that sends us files.
---
kind: sourcefile
system: shop
sourceFilename: orders
description: One JSON line for each order.
maxRejectedPercent: 10
fields:
  - { fieldKey: id, dataType: Integer, keyOrder: 1 }
  - { fieldKey: customerId, dataType: Integer, required: true }
  - { fieldKey: placedAt, dataType: TimestampTz }
  - { fieldKey: status, dataType: Varchar(20) }
  - fieldKey: shipTo
    level: OBJECT
    fields:
      - { fieldKey: city, dataType: Varchar }
      - { fieldKey: postcode, dataType: Varchar, sensitive: true }
  - fieldKey: lines
    level: LIST
    fields:
      - { fieldKey: sku, dataType: Varchar }
      - { fieldKey: quantity, dataType: Integer }
      - { fieldKey: price, dataType: "Decimal(12,2)", description: "For one, in euros." }
